DROP VIEW records;

DROP VIEW namesakes;

DROP VIEW artifacts;

DROP VIEW releases;

DROP VIEW digests;

DROP VIEW conflicts;

DROP VIEW builds;

DROP VIEW build_inputs;

DROP VIEW members;

DROP VIEW checks;

DROP VIEW latest_checks;

DROP VIEW withdrawals;

DROP VIEW waivers;

DROP VIEW manifests;

CREATE TABLE lists (
  id INTEGER PRIMARY KEY,
  sha256 TEXT NOT NULL UNIQUE -- of its items in order, each followed by a line feed
);

CREATE TABLE items (
  id INTEGER PRIMARY KEY,
  checksum INTEGER NOT NULL, -- CRC-32 of body, by which an item that comes again is found
  body TEXT NOT NULL,
  name TEXT AS (json_extract(body, '$.name')),
  sha256 TEXT AS (json_extract(body, '$.sha256')),
  project TEXT AS (json_extract(body, '$.project')),
  version TEXT AS (json_extract(body, '$.version')),
  list TEXT AS (json_extract(body, '$.list'))
);

CREATE TABLE list_items (
  list INTEGER NOT NULL REFERENCES lists (id),
  position INTEGER NOT NULL, -- from 1
  item INTEGER NOT NULL REFERENCES items (id),
  PRIMARY KEY (list, position)
) WITHOUT ROWID;

CREATE INDEX items_by_checksum ON items (checksum);

CREATE INDEX items_by_name ON items (name) WHERE name IS NOT NULL;

CREATE INDEX items_by_digest ON items (sha256) WHERE sha256 IS NOT NULL;

CREATE INDEX items_by_release ON items (project, version) WHERE project IS NOT NULL;

CREATE INDEX items_by_list ON items (list) WHERE list IS NOT NULL;

CREATE INDEX lists_by_item ON list_items (item);

CREATE INDEX entries_by_list ON entries (json_extract(body, '$.list'), kind) WHERE kind = 'archive' OR kind = 'round';

CREATE TABLE homes (
  -- What this copy remembers of the homes that it was synced with. No part of the log.
  home TEXT NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  value TEXT NOT NULL,
  checksum INTEGER NOT NULL,
  PRIMARY KEY (home, kind, name)
) WITHOUT ROWID;

CREATE TABLE judged (
  -- One row for each release: when and by which rules its other rows were derived.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  judged_at TEXT NOT NULL, valid_until TEXT, rules TEXT NOT NULL, is_baseline INTEGER, signers TEXT,
  checksum TEXT NOT NULL,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE TABLE step_states (
  -- Behind the view status.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  step TEXT NOT NULL, state TEXT NOT NULL, findings INTEGER NOT NULL, waived INTEGER NOT NULL,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE TABLE step_findings (
  -- Every finding. One that a decision excuses has its reason.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  step TEXT NOT NULL, code TEXT NOT NULL, name TEXT, location TEXT, since TEXT, variant TEXT,
  sha256 TEXT, message TEXT NOT NULL, reason TEXT, decided_by TEXT, rule TEXT,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE TABLE record_states (
  -- The records that share their name, or are not current. Any other record is an artifact.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  batch INTEGER NOT NULL, line INTEGER NOT NULL, name TEXT NOT NULL, state TEXT NOT NULL,
  rank INTEGER NOT NULL, is_artifact INTEGER NOT NULL, size INTEGER, is_conflict INTEGER NOT NULL,
  content INTEGER NOT NULL, likes TEXT NOT NULL,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE TABLE served_files (
  -- Each name at each place: its state, its latest check, and its last match.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  location TEXT, name TEXT NOT NULL, state TEXT, counts INTEGER NOT NULL, waived INTEGER NOT NULL,
  artifact_sha256 TEXT, outcome TEXT, checked_at TEXT, sha256 TEXT, served_size INTEGER,
  served_sha256 TEXT, message TEXT, matched_at TEXT,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE TABLE release_gaps (
  -- Behind the question gaps.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  gap TEXT NOT NULL, variant TEXT, name TEXT, location TEXT, code TEXT NOT NULL, excused TEXT,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE TABLE release_incidents (
  -- Behind the question incidents. The files of one outage share a row.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  location TEXT NOT NULL, names TEXT NOT NULL, outcomes TEXT NOT NULL, last_good_at TEXT,
  first_bad_at TEXT NOT NULL, mended_at TEXT, ended_by TEXT,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE TABLE release_decisions (
  -- Behind the question decisions. replaced_by is a revocation, or a later manifest.
  project TEXT NOT NULL, version TEXT NOT NULL, position INTEGER NOT NULL,
  at TEXT NOT NULL, decision TEXT NOT NULL, subject TEXT NOT NULL, who TEXT, reason TEXT, id TEXT,
  replaced_by TEXT,
  PRIMARY KEY (project, version, position)
) WITHOUT ROWID;

CREATE INDEX record_states_by_entry ON record_states (batch, line);

CREATE TRIGGER lists_refuse_insert BEFORE INSERT ON lists WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER lists_refuse_update BEFORE UPDATE ON lists WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER lists_refuse_delete BEFORE DELETE ON lists WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER items_refuse_insert BEFORE INSERT ON items WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER items_refuse_update BEFORE UPDATE ON items WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER items_refuse_delete BEFORE DELETE ON items WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER list_items_refuse_insert BEFORE INSERT ON list_items WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER list_items_refuse_update BEFORE UPDATE ON list_items WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER list_items_refuse_delete BEFORE DELETE ON list_items WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER homes_refuse_insert BEFORE INSERT ON homes WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER homes_refuse_update BEFORE UPDATE ON homes WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER homes_refuse_delete BEFORE DELETE ON homes WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER judged_refuse_insert BEFORE INSERT ON judged WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER judged_refuse_update BEFORE UPDATE ON judged WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER judged_refuse_delete BEFORE DELETE ON judged WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER step_states_refuse_insert BEFORE INSERT ON step_states WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER step_states_refuse_update BEFORE UPDATE ON step_states WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER step_states_refuse_delete BEFORE DELETE ON step_states WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER step_findings_refuse_insert BEFORE INSERT ON step_findings WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER step_findings_refuse_update BEFORE UPDATE ON step_findings WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER step_findings_refuse_delete BEFORE DELETE ON step_findings WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER record_states_refuse_insert BEFORE INSERT ON record_states WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER record_states_refuse_update BEFORE UPDATE ON record_states WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER record_states_refuse_delete BEFORE DELETE ON record_states WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER served_files_refuse_insert BEFORE INSERT ON served_files WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER served_files_refuse_update BEFORE UPDATE ON served_files WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER served_files_refuse_delete BEFORE DELETE ON served_files WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_gaps_refuse_insert BEFORE INSERT ON release_gaps WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_gaps_refuse_update BEFORE UPDATE ON release_gaps WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_gaps_refuse_delete BEFORE DELETE ON release_gaps WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_incidents_refuse_insert BEFORE INSERT ON release_incidents WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_incidents_refuse_update BEFORE UPDATE ON release_incidents WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_incidents_refuse_delete BEFORE DELETE ON release_incidents WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_decisions_refuse_insert BEFORE INSERT ON release_decisions WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_decisions_refuse_update BEFORE UPDATE ON release_decisions WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

CREATE TRIGGER release_decisions_refuse_delete BEFORE DELETE ON release_decisions WHEN EXISTS (SELECT 1 FROM last_write)
BEGIN SELECT raise(FAIL, 'only the ledger command writes here'); END;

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
  coalesce(s.state, 'current') AS state,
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
  e.batch, e.line, e.checksum, e.body,
  json_extract(e.body, '$.replaces.sha256') AS replaces,
  coalesce(json_extract(e.body, '$.replaces.signature_only'), 0) AS signature_only,
  json_extract(e.body, '$.traits') AS traits,
  json_extract(e.body, '$.by') AS collected_by
FROM entries e LEFT JOIN record_states s ON s.batch = e.batch AND s.line = e.line
WHERE e.kind = 'artifact';

CREATE VIEW namesakes AS
-- Each record beside every other current record of the same name, and how the two compare.
SELECT
  r.batch, r.line,
  json_extract(e.body, '$.size') AS other_size,
  json_extract(e.body, '$.digests') AS other_digests,
  o.rank < r.rank AS other_is_better,
  coalesce(json_extract(r.likes, '$."' || o.content || '"'), 'differ') AS comparison
FROM record_states r
JOIN record_states o ON o.project = r.project AND o.version = r.version AND o.name = r.name
CROSS JOIN entries e ON e.batch = o.batch AND e.line = o.line
WHERE o.position <> r.position AND o.state = 'current';

CREATE VIEW artifacts AS
-- One row for each name and content that a release has today: its best record.
SELECT
  r.project, r.version, r.name, coalesce(s.size, r.size) AS size,
  r.sha256, r.os, r.arch, r.libc, r.python, r.cuda, r.measured,
  r.variant, r.build_id, r.source, r.wrapper, r.inside, r.recorded_at
FROM records r LEFT JOIN record_states s ON s.batch = r.batch AND s.line = r.line
WHERE s.is_artifact IS NOT 0;

CREATE VIEW releases AS
SELECT
  a.project, a.version,
  count(*) AS artifacts,
  -- sum() would fail on absurd claimed sizes.
  CASE WHEN count(a.size) THEN CAST(total(a.size) AS INTEGER) END AS size,
  sum(a.measured) AS measured,
  max(a.recorded_at) AS recorded_at,
  (
    SELECT count(DISTINCT m.sha256) FROM entries m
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
  s.project, s.version, s.name, max(r.size) AS size, r.sha256, max(r.measured) AS measured,
  max(r.digests) AS digests, max(r.build_id) AS build_id, min(r.recorded_at) AS recorded_at
FROM record_states s CROSS JOIN records r ON r.batch = s.batch AND r.line = s.line
WHERE s.is_conflict
GROUP BY s.project, s.version, s.name, coalesce(r.sha256, r.digests);

CREATE VIEW attestations AS
-- Each time that a file's provenance changed: each attestation that was served, each that was no
-- longer served, or the outage that hid them all.
SELECT
  e.project, e.version, e.name, e.sha256,
  json_extract(e.body, '$.location') AS location,
  CASE
    WHEN e.attestation IS NULL THEN 'unreachable'
    WHEN json_extract(e.attestation, '$.removed') THEN 'removed'
    WHEN json_extract(e.attestation, '$.certificate.identity') IS NOT NULL THEN 'ok'
    WHEN json_extract(e.attestation, '$.failure') IS NOT NULL THEN 'bad-signature'
    ELSE 'unverified'
  END AS outcome,
  CASE
    WHEN json_extract(e.attestation, '$.removed') THEN 'it is no longer served'
    WHEN json_extract(e.attestation, '$.certificate.identity') IS NULL
    THEN coalesce(json_extract(e.attestation, '$.failure'), json_extract(e.body, '$.problem'))
  END AS message,
  json_extract(e.attestation, '$.certificate.identity') AS identity,
  json_extract(e.attestation, '$.certificate.issuer') AS issuer,
  json_extract(e.attestation, '$.certificate.system') AS system,
  json_extract(e.attestation, '$.certificate.repository') AS repository,
  json_extract(e.attestation, '$.certificate.commit') AS commit_sha,
  json_extract(e.attestation, '$.certificate.workflow') AS workflow,
  json_extract(e.attestation, '$.certificate.run') AS run,
  json_extract(e.attestation, '$.certificate.attempt') AS attempt,
  CASE WHEN (
    SELECT min(json_extract(r.body, '$.build') IS NULL) FROM entries r
    WHERE r.kind = 'artifact' AND r.project = e.project AND r.version = e.version AND r.name = e.name
      AND +r.sha256 = e.sha256
  ) THEN
    'attested:' || json_extract(e.attestation, '$.certificate.identity')
    || ':' || coalesce(json_extract(e.attestation, '$.certificate.repository'), '')
    || ':' || coalesce(json_extract(e.attestation, '$.certificate.commit'), '')
    || ':' || coalesce(json_extract(e.attestation, '$.certificate.run'), '')
    || ':' || coalesce(json_extract(e.attestation, '$.certificate.attempt'), '')
  END AS build_id,
  json_extract(e.attestation, '$.id') AS attestation_id,
  json_extract(e.attestation, '$.root') AS trusted_root,
  (SELECT json_extract(header, '$.at') FROM batches WHERE seq = e.batch) AS recorded_at
FROM (
  SELECT e.project, e.version, e.name, e.sha256, e.batch, e.body, a.value AS attestation
  FROM entries e LEFT JOIN json_each(e.body, '$.attestations') a
  WHERE e.kind = 'provenance' AND (a.value IS NOT NULL OR json_extract(e.body, '$.problem') IS NOT NULL)
  UNION ALL
  SELECT
    e.project, e.version, e.name, e.sha256, e.batch, e.body,
    json_object('id', json_extract(a.value, '$.id'), 'removed', 1)
  FROM entries e, json_each((
    SELECT p.body FROM entries p
    WHERE p.kind = 'provenance' AND p.project = e.project AND p.version = e.version AND p.name = e.name
      AND +p.sha256 = e.sha256 AND +p.batch < e.batch
      AND json_extract(p.body, '$.location') = json_extract(e.body, '$.location')
      AND (json_array_length(p.body, '$.attestations') OR json_extract(p.body, '$.problem') IS NULL)
    ORDER BY +p.batch DESC LIMIT 1
  ), '$.attestations') a
  WHERE e.kind = 'provenance'
    AND (json_array_length(e.body, '$.attestations') OR json_extract(e.body, '$.problem') IS NULL)
    AND json_extract(a.value, '$.id') NOT IN (
      SELECT json_extract(value, '$.id') FROM json_each(e.body, '$.attestations')
    )
) e;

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
  json_extract(body, '$.build.inputs') AS inputs,
  0 AS attested
FROM entries WHERE kind = 'build' GROUP BY project, version, sha256
UNION ALL
-- For a file with no recorded build, such as an adopted one, the job that its certificate names.
SELECT
  project, version, build_id, system, repository, commit_sha, 0, run, attempt,
  NULL, NULL, NULL, NULL, NULL, NULL, 1
FROM attestations WHERE build_id IS NOT NULL GROUP BY project, version, build_id;

CREATE VIEW build_inputs AS
SELECT
  json_extract(i.value, '$.name') AS name,
  json_extract(i.value, '$.version') AS version,
  json_extract(i.value, '$.digests.sha256') AS sha256,
  json_extract(i.value, '$.purl') AS purl,
  b.project,
  b.version AS release_version,
  b.build_id
FROM builds b, json_each(b.inputs) i WHERE NOT b.attested;

CREATE VIEW members AS
-- Separate jobs may each have listed the same archive; the first listing is shown.
SELECT
  a.sha256 AS archive_sha256,
  i.name AS path,
  json_extract(i.body, '$.size') AS size,
  i.sha256,
  json_extract(i.body, '$.type') AS type,
  printf('%o', coalesce(json_extract(i.body, '$.mode'), 420)) AS mode
FROM entries a
JOIN lists l ON l.sha256 = json_extract(a.body, '$.list') AND json_extract(a.body, '$.list') = +l.sha256
JOIN list_items li ON li.list = l.id
JOIN items i ON i.id = li.item
WHERE likely(a.kind = 'archive') AND a.rowid = (
  SELECT f.rowid FROM entries f WHERE f.kind = 'archive' AND f.sha256 = a.sha256
  ORDER BY json_extract(f.body, '$.complete') DESC, json_extract(f.body, '$.list') IS NULL, f.batch LIMIT 1
)
UNION ALL
-- Format 1 has an entry for each member.
SELECT
  json_extract(m.body, '$.archive') AS archive_sha256,
  m.name AS path,
  json_extract(m.body, '$.size') AS size,
  m.sha256,
  json_extract(m.body, '$.type') AS type,
  NULL AS mode
FROM entries m
WHERE m.kind = 'member' AND m.batch = (
  SELECT a.batch FROM entries a
  WHERE a.kind = 'archive' AND a.sha256 = json_extract(m.body, '$.archive')
  ORDER BY json_extract(a.body, '$.complete') DESC, json_extract(a.body, '$.list') IS NULL, a.batch LIMIT 1
);

CREATE VIEW checks AS
-- A round cites a list of visits, and a visit a list of sightings.
SELECT
  v.project, v.version, s.name,
  json_extract(v.body, '$.location') AS location,
  coalesce(json_extract(s.body, '$.outcome'), json_extract(v.body, '$.outcome'), 'ok') AS outcome,
  json_extract(r.body, '$.at') AS checked_at,
  s.sha256,
  CASE WHEN coalesce(json_extract(s.body, '$.outcome'), json_extract(v.body, '$.outcome')) IS NULL
    THEN json_extract(s.body, '$.size') ELSE json_extract(s.body, '$.served_size')
  END AS served_size,
  CASE WHEN coalesce(json_extract(s.body, '$.outcome'), json_extract(v.body, '$.outcome')) IS NULL
    THEN s.sha256 ELSE json_extract(s.body, '$.served_sha256')
  END AS served_sha256,
  coalesce(json_extract(s.body, '$.message'), json_extract(v.body, '$.message')) AS message,
  s.checksum, s.body
FROM items v
JOIN lists sightings ON sightings.sha256 = v.list
JOIN list_items si ON si.list = sightings.id
JOIN items s ON s.id = si.item
CROSS JOIN list_items vi ON vi.item = v.id
CROSS JOIN lists visits ON visits.id = vi.list
CROSS JOIN entries r ON json_extract(r.body, '$.list') = +visits.sha256 AND r.kind = 'round'
WHERE v.project IS NOT NULL
  AND coalesce(json_extract(s.body, '$.outcome'), json_extract(v.body, '$.outcome'), 'ok')
    NOT IN ('absent', CASE WHEN json_extract(s.body, '$.document') THEN 'ok' ELSE '' END)
UNION ALL
-- Format 1 has an entry for each check.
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
SELECT
  project, version, name, location, outcome, checked_at, sha256, served_size, served_sha256,
  message, NULL AS checksum,
  json_object(
    'at', checked_at, 'kind', 'check', 'location', location, 'message', message, 'name', name,
    'outcome', outcome, 'project', project, 'served_sha256', served_sha256,
    'served_size', served_size, 'sha256', sha256, 'version', version
  ) AS body,
  checked_at || (outcome <> 'ok') AS recency
FROM served_files WHERE outcome IS NOT NULL;

CREATE VIEW status AS
SELECT s.project, s.version, s.step, s.state, s.findings, s.waived, j.judged_at, j.valid_until, j.rules
FROM step_states s JOIN judged j ON j.project = s.project AND j.version = s.version;

CREATE VIEW findings AS
SELECT project, version, step, code, name, location, since, variant, sha256, message, rule
FROM step_findings WHERE reason IS NULL;

CREATE VIEW excused_findings AS
SELECT project, version, step, code, name, location, since, variant, sha256, message, reason, decided_by,
  rule
FROM step_findings WHERE reason IS NOT NULL;

CREATE VIEW withdrawals AS
SELECT
  project, version, name, sha256,
  json_extract(body, '$.reason') AS reason,
  json_extract(body, '$.by') AS withdrawn_by,
  json_extract(body, '$.at') AS withdrawn_at
FROM entries e WHERE kind = 'withdrawal' AND NOT EXISTS (
  SELECT 1 FROM entries r WHERE r.kind = 'revocation' AND r.project IS e.project AND r.version IS e.version
    AND json_extract(r.body, '$.revokes') = (SELECT id FROM batches WHERE seq = e.batch) || ':' || e.line
);

CREATE VIEW waivers AS
SELECT
  project, version,
  json_extract(body, '$.code') AS code,
  json_extract(body, '$.glob') AS name,
  json_extract(body, '$.variant') AS variant,
  json_extract(body, '$.reason') AS reason,
  json_extract(body, '$.by') AS waived_by,
  json_extract(body, '$.at') AS waived_at
FROM entries e WHERE kind = 'waiver' AND NOT EXISTS (
  SELECT 1 FROM entries r WHERE r.kind = 'revocation' AND r.project IS e.project AND r.version IS e.version
    AND json_extract(r.body, '$.revokes') = (SELECT id FROM batches WHERE seq = e.batch) || ':' || e.line
);

CREATE VIEW retirements AS
SELECT
  project, version,
  json_extract(body, '$.location') AS location,
  json_extract(body, '$.reason') AS reason,
  json_extract(body, '$.by') AS retired_by,
  json_extract(body, '$.at') AS retired_at
FROM entries e WHERE kind = 'retirement' AND NOT EXISTS (
  SELECT 1 FROM entries r WHERE r.kind = 'revocation' AND r.project IS e.project AND r.version IS e.version
    AND json_extract(r.body, '$.revokes') = (SELECT id FROM batches WHERE seq = e.batch) || ':' || e.line
);

CREATE VIEW manifests AS
SELECT
  m.project, m.version, m.sha256,
  json_extract(json_extract(m.body, '$.text'), '$.created_at') AS signed_at,
  coalesce(json_extract(m.body, '$.signer.identity'), json_extract(m.body, '$.signer.key')) AS signer,
  json_extract(m.body, '$.signer.issuer') AS issuer,
  json_array_length(json_extract(m.body, '$.text'), '$.artifacts') AS artifacts,
  json_extract(json_extract(m.body, '$.text'), '$.supersedes[0].reason') AS supersede_reason,
  (
    SELECT d.replaced_by FROM release_decisions d
    WHERE d.project = m.project AND d.version = m.version AND d.id = m.sha256
  ) AS superseded_by,
  json_extract(m.body, '$.text') AS manifest,
  json_extract(m.body, '$.bundle') AS bundle
FROM entries m WHERE m.kind = 'manifest' GROUP BY m.project, m.version, m.sha256;
