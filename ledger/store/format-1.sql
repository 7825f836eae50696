CREATE TABLE batches (
  seq INTEGER PRIMARY KEY, -- the order of arrival in this file; parents come first
  id TEXT NOT NULL UNIQUE, -- the SHA-256 of header
  header TEXT NOT NULL
);

CREATE TABLE entries (
  batch INTEGER NOT NULL REFERENCES batches (seq),
  line INTEGER NOT NULL,
  checksum INTEGER NOT NULL, -- CRC-32 of body: says which entry of a damaged batch is the one
  body TEXT NOT NULL,
  kind TEXT AS (json_extract(body, '$.kind')),
  project TEXT AS (json_extract(body, '$.project')),
  version TEXT AS (json_extract(body, '$.version')),
  name TEXT AS (json_extract(body, '$.name')),
  sha256 TEXT AS (coalesce(json_extract(body, '$.digests.sha256'), json_extract(body, '$.sha256'))),
  UNIQUE (batch, line)
);

CREATE TABLE heads (
  id TEXT PRIMARY KEY -- the batches that no other cites; also shows the loss of the newest one
) WITHOUT ROWID;

CREATE TABLE last_write (
  fingerprint TEXT NOT NULL, -- of the file as this tool left it; if it differs, all is examined
  checksum INTEGER NOT NULL -- CRC-32 of fingerprint
);

CREATE INDEX entries_by_release ON entries (kind, project, version, name);

CREATE INDEX entries_by_name ON entries (name, kind);

CREATE INDEX entries_by_digest ON entries (sha256, kind);

CREATE INDEX members_by_archive ON entries (json_extract(body, '$.archive'), kind) WHERE kind = 'member';

CREATE TRIGGER batches_are_never_changed BEFORE UPDATE ON batches
BEGIN SELECT raise(ABORT, 'a ledger is append-only'); END;

CREATE TRIGGER batches_are_never_replaced BEFORE INSERT ON batches
WHEN EXISTS (SELECT 1 FROM batches WHERE seq = new.seq OR id = new.id)
BEGIN SELECT raise(ABORT, 'a ledger is append-only'); END;

CREATE TRIGGER batches_are_never_deleted BEFORE DELETE ON batches
BEGIN SELECT raise(ABORT, 'a ledger is append-only'); END;

CREATE TRIGGER entries_are_never_changed BEFORE UPDATE ON entries
BEGIN SELECT raise(ABORT, 'a ledger is append-only'); END;

CREATE TRIGGER entries_are_never_deleted BEFORE DELETE ON entries
BEGIN SELECT raise(ABORT, 'a ledger is append-only: use ledger withdraw'); END;

CREATE VIEW records AS
-- Every measurement and claim ever made, with what has become of it.
SELECT
  e.project, e.version, e.name,
  json_extract(e.body, '$.size') AS size,
  e.sha256,
  json_extract(e.body, '$.variant.os') AS os,
  json_extract(e.body, '$.variant.arch') AS arch,
  json_extract(e.body, '$.variant.libc') AS libc,
  json_extract(e.body, '$.variant.python') AS python,
  json_extract(e.body, '$.variant.cuda') AS cuda,
  json_extract(e.body, '$.measured') AS measured,
  CASE
    WHEN EXISTS (
      SELECT 1 FROM entries w, json_each(w.body, '$.removes') removed
      WHERE w.kind = 'withdrawal' AND w.project = e.project AND w.version = e.version
        AND w.name = e.name
        AND removed.value = (SELECT id FROM batches WHERE seq = e.batch) || ':' || e.line
    ) THEN 'withdrawn'
    WHEN json_extract(e.body, '$.lineage') IS NULL THEN 'current'
    WHEN NOT EXISTS (
      SELECT 1 FROM entries later
      WHERE later.kind = 'artifact' AND later.project = e.project AND later.version = e.version
        AND later.name = e.name
        AND json_extract(later.body, '$.lineage') = json_extract(e.body, '$.lineage')
        AND json_extract(later.body, '$.attempt') > json_extract(e.body, '$.attempt')
        AND (json_extract(later.body, '$.measured') OR later.sha256 IS NOT e.sha256)
    ) THEN 'current'
    -- A re-run never quietly replaces bytes that were signed.
    WHEN EXISTS (
      SELECT 1 FROM entries m, json_each(json_extract(m.body, '$.text'), '$.artifacts') signed
      WHERE m.kind = 'manifest' AND m.project = e.project AND m.version = e.version
        AND json_extract(signed.value, '$.name') = e.name
        AND json_extract(signed.value, '$.digests.sha256') = e.sha256
    ) THEN 'current'
    ELSE 'superseded'
  END AS state,
  coalesce(json_extract(e.body, '$.variant'), '{}') AS variant,
  coalesce(json_extract(e.body, '$.labels'), '{}') AS labels,
  json_extract(e.body, '$.digests') AS digests,
  json_extract(e.body, '$.build') AS build_id,
  coalesce(json_extract(e.body, '$.origin.source'), json_extract(e.body, '$.origin.url')) AS source,
  coalesce(json_extract(e.body, '$.wrapper'), 0) AS wrapper,
  json_extract(e.body, '$.inside') AS inside,
  json_extract(e.body, '$.problems') AS problems,
  coalesce(json_extract(e.body, '$.details'), '{}') AS details,
  (SELECT json_extract(header, '$.at') FROM batches WHERE seq = e.batch) AS recorded_at,
  (SELECT id FROM batches WHERE seq = e.batch) || ':' || e.line AS entry_id,
  e.batch, e.line, e.checksum, e.body
FROM entries e WHERE e.kind = 'artifact';

CREATE VIEW namesakes AS
-- Each record beside every other current record of the same name, and how the two compare.
SELECT
  r.batch, r.line, o.size AS other_size, o.digests AS other_digests,
  (
    o.measured, o.sha256 IS NOT NULL, o.digests <> '{}', o.labels <> '{}',
    (SELECT count(*) FROM json_each(o.digests)), o.recorded_at, substr(o.entry_id, 1, 64), o.line
  ) > (
    r.measured, r.sha256 IS NOT NULL, r.digests <> '{}', r.labels <> '{}',
    (SELECT count(*) FROM json_each(r.digests)), r.recorded_at, substr(r.entry_id, 1, 64), r.line
  ) AS other_is_better,
  CASE
    WHEN r.size <> o.size OR EXISTS (
      SELECT 1 FROM json_each(r.digests) mine JOIN json_each(o.digests) theirs USING (key)
      WHERE mine.value <> theirs.value
    -- A wrapper may be named after the file inside it.
    ) THEN CASE
      WHEN r.wrapper <> o.wrapper AND CASE WHEN r.wrapper THEN o.measured ELSE r.measured END
      THEN 'wraps' ELSE 'differ'
    END
    WHEN r.digests = o.digests OR EXISTS (
      SELECT 1 FROM json_each(r.digests) mine JOIN json_each(o.digests) theirs USING (key)
      WHERE mine.key NOT IN ('md5', 'sha1')
    ) THEN 'agree'
    ELSE 'incomparable'
  END AS comparison
FROM records r CROSS JOIN records o
WHERE o.project = r.project AND o.version = r.version AND o.name = r.name
  AND (o.batch <> r.batch OR o.line <> r.line) AND o.state = 'current';

CREATE VIEW artifacts AS
-- One row for each name and content that a release has today: of the current records that speak
-- of the same bytes, the best one.
SELECT
  r.project, r.version, r.name,
  coalesce(r.size, (
    SELECT max(n.other_size) FROM namesakes n
    WHERE n.batch = r.batch AND n.line = r.line
      AND (n.comparison = 'agree' OR n.comparison = 'incomparable' AND n.other_digests = '{}')
  )) AS size,
  r.sha256, r.os, r.arch, r.libc, r.python, r.cuda, r.measured,
  r.variant, r.build_id, r.source, r.wrapper, r.inside, r.recorded_at
FROM records r
WHERE r.state = 'current' AND NOT EXISTS (
  SELECT 1 FROM namesakes n
  WHERE n.batch = r.batch AND n.line = r.line AND n.other_is_better
    AND (n.comparison = 'agree' OR n.comparison = 'incomparable' AND r.digests = '{}')
);

CREATE VIEW releases AS
SELECT
  a.project, a.version,
  count(*) AS artifacts,
  -- sum() would fail on absurd claimed sizes.
  CASE WHEN count(a.size) THEN CAST(total(a.size) AS INTEGER) END AS size,
  sum(a.measured) AS measured,
  max(a.recorded_at) AS recorded_at,
  (
    SELECT count(*) FROM entries m
    WHERE m.kind = 'manifest' AND m.project = a.project AND m.version = a.version
  ) AS manifests
FROM artifacts a GROUP BY a.project, a.version;

CREATE VIEW digests AS
SELECT
  r.project, r.version, r.name, d.key AS algorithm, d.value AS digest, max(r.measured) AS measured
FROM records r, json_each(r.digests) d WHERE r.state = 'current'
GROUP BY r.project, r.version, r.name, d.key, d.value;

CREATE VIEW conflicts AS
-- One row for each content of a name that has more than one today.
SELECT
  r.project, r.version, r.name, max(r.size) AS size, r.sha256, max(r.measured) AS measured,
  max(r.digests) AS digests, max(r.build_id) AS build_id, min(r.recorded_at) AS recorded_at
FROM records r
WHERE r.state = 'current' AND EXISTS (
  SELECT 1 FROM namesakes n WHERE n.batch = r.batch AND n.line = r.line AND n.comparison = 'differ'
)
GROUP BY r.project, r.version, r.name, coalesce(r.sha256, r.digests);

CREATE VIEW builds AS
SELECT
  project, version,
  sha256 AS build_id,
  json_extract(body, '$.build.system') AS system,
  json_extract(body, '$.build.repository') AS repository,
  json_extract(body, '$.build.commit') AS commit_sha,
  coalesce(json_extract(body, '$.build.dirty'), 0) AS dirty,
  json_extract(body, '$.build.run') AS run,
  json_extract(body, '$.build.attempt') AS attempt,
  json_extract(body, '$.build.job') AS job,
  json_extract(body, '$.build.toolchain') AS toolchain,
  json_extract(body, '$.build.image') AS image,
  json_extract(body, '$.build.build_passed') AS build_passed,
  json_extract(body, '$.build.tests_passed') AS tests_passed,
  json_extract(body, '$.build.inputs') AS inputs
FROM entries WHERE kind = 'build' GROUP BY project, version, sha256;

CREATE VIEW build_inputs AS
SELECT
  json_extract(i.value, '$.name') AS name,
  json_extract(i.value, '$.version') AS version,
  json_extract(i.value, '$.digests.sha256') AS sha256,
  json_extract(i.value, '$.purl') AS purl,
  b.project,
  b.version AS release_version,
  b.build_id
FROM builds b, json_each(b.inputs) i;

CREATE VIEW members AS
-- Separate jobs may each have listed the same archive; the first listing is shown.
SELECT
  json_extract(m.body, '$.archive') AS archive_sha256,
  m.name AS path,
  json_extract(m.body, '$.size') AS size,
  m.sha256,
  json_extract(m.body, '$.type') AS type
FROM entries m
WHERE m.kind = 'member' AND m.batch = (
  SELECT a.batch FROM entries a
  WHERE a.kind = 'archive' AND a.sha256 = json_extract(m.body, '$.archive')
  ORDER BY json_extract(a.body, '$.complete') DESC, a.batch LIMIT 1
);

CREATE VIEW checks AS
SELECT
  project, version, name,
  json_extract(body, '$.location') AS location,
  json_extract(body, '$.outcome') AS outcome,
  json_extract(body, '$.at') AS checked_at,
  sha256,
  json_extract(body, '$.served_size') AS served_size,
  json_extract(body, '$.served_sha256') AS served_sha256,
  json_extract(body, '$.message') AS message,
  checksum, body
FROM entries WHERE kind = 'check';

CREATE VIEW latest_checks AS
-- The newest check of each name at each location; in a tie, the failure. An unexpected file drops
-- out once a later survey of that location no longer finds it.
SELECT * FROM (
  SELECT
    project, version, name, location, outcome, checked_at, sha256, served_size, served_sha256,
    message, checksum, body, max(checked_at || (outcome <> 'ok')) AS recency
  FROM checks GROUP BY project, version, name, location
) c
WHERE c.outcome <> 'unexpected' OR NOT EXISTS (
  SELECT 1 FROM entries s
  WHERE s.kind = 'survey' AND s.project = c.project AND s.version = c.version
    AND json_extract(s.body, '$.location') = c.location
    AND json_extract(s.body, '$.at') > c.checked_at
);

CREATE VIEW withdrawals AS
SELECT
  project, version, name, sha256,
  json_extract(body, '$.reason') AS reason,
  json_extract(body, '$.by') AS withdrawn_by,
  json_extract(body, '$.at') AS withdrawn_at
FROM entries WHERE kind = 'withdrawal';

CREATE VIEW waivers AS
SELECT
  project, version,
  json_extract(body, '$.code') AS code,
  json_extract(body, '$.glob') AS name,
  json_extract(body, '$.variant') AS variant,
  json_extract(body, '$.reason') AS reason,
  json_extract(body, '$.by') AS waived_by,
  json_extract(body, '$.at') AS waived_at
FROM entries WHERE kind = 'waiver';

CREATE VIEW manifests AS
SELECT
  m.project, m.version, m.sha256,
  json_extract(json_extract(m.body, '$.text'), '$.created_at') AS signed_at,
  coalesce(json_extract(m.body, '$.signer.identity'), json_extract(m.body, '$.signer.key')) AS signer,
  json_extract(m.body, '$.signer.issuer') AS issuer,
  json_array_length(json_extract(m.body, '$.text'), '$.artifacts') AS artifacts,
  json_extract(json_extract(m.body, '$.text'), '$.supersedes[0].reason') AS supersede_reason,
  (
    SELECT n.sha256 FROM entries n, json_each(json_extract(n.body, '$.text'), '$.supersedes') old
    WHERE n.kind = 'manifest' AND n.project = m.project AND n.version = m.version
      AND json_extract(old.value, '$.sha256') = m.sha256
  ) AS superseded_by,
  json_extract(m.body, '$.text') AS manifest,
  json_extract(m.body, '$.bundle') AS bundle
FROM entries m WHERE m.kind = 'manifest';
