-- files: Which files, sizes and digests made up this release?
SELECT name, size, sha256, os, arch, libc, python, cuda, measured
FROM artifacts WHERE project = :project AND version = :version ORDER BY name;

-- origin: Which commit, run, attempt and job produced this digest?
SELECT r.project, r.version, r.name, r.state, b.repository, b.commit_sha, b.dirty, b.run, b.attempt,
  b.job, r.source AS collected_from, r.recorded_at
FROM records r LEFT JOIN builds b
  ON b.project = r.project AND b.version = r.version AND b.build_id = r.build_id
WHERE r.sha256 = replace(lower(:digest), 'sha256:', '') ORDER BY r.recorded_at;

-- gaps: Which expected variants were never built, or never published?
SELECT DISTINCT 'never built' AS gap, cell.value AS variant, NULL AS name
FROM manifests m, json_each(m.manifest, '$.unfilled') cell
WHERE m.project = :project AND m.version = :version AND m.superseded_by IS NULL
UNION ALL
SELECT 'never published', a.variant, a.name
FROM artifacts a
WHERE a.project = :project AND a.version = :version AND NOT a.wrapper AND NOT EXISTS (
  SELECT 1 FROM checks c
  WHERE c.project = a.project AND c.version = a.version AND c.name = a.name
    AND c.sha256 = a.sha256 AND c.outcome = 'ok'
)
UNION ALL
SELECT 'unknown: no signed manifest holds a matrix', NULL, NULL
WHERE NOT EXISTS (
  SELECT 1 FROM manifests
  WHERE project = :project AND version = :version AND superseded_by IS NULL
    AND json_type(manifest, '$.matrix') = 'array'
);

-- strangers: What is served that we never built?
SELECT project, version, location, name, outcome, served_sha256, checked_at, message
FROM latest_checks c
WHERE :project IN ('', project) AND :version IN ('', version) AND CASE outcome
  WHEN 'unexpected' THEN NOT EXISTS (
    SELECT 1 FROM artifacts a
    WHERE a.project = c.project AND a.version = c.version AND a.name = c.name AND a.measured
  )
  WHEN 'mismatch' THEN NOT EXISTS (
    SELECT 1 FROM records r WHERE r.sha256 = c.served_sha256 AND r.measured
  )
END
ORDER BY project, version, location, name;

-- two-contents: Has any name had two contents?
SELECT r.project, r.version, r.name, r.size, r.digests, r.state, r.build_id, r.recorded_at
FROM records r
WHERE :project IN ('', r.project) AND :version IN ('', r.version) AND EXISTS (
  SELECT 1 FROM records o LEFT JOIN json_each(o.digests) d
  WHERE o.project = r.project AND o.version = r.version AND o.name = r.name
    AND (o.batch <> r.batch OR o.line <> r.line) AND o.wrapper = r.wrapper
    AND (o.size <> r.size OR d.value <> json_extract(r.digests, '$."' || d.key || '"'))
)
ORDER BY r.project, r.version, r.name, r.recorded_at;

-- agreement: Do all locations serve the same bytes?
SELECT project, version, name, count(*) AS locations, sum(outcome = 'ok') AS matching,
  count(DISTINCT served_sha256) AS contents_served,
  min(outcome = 'ok') AND count(DISTINCT served_sha256) = 1 AS all_agree,
  group_concat(CASE WHEN outcome <> 'ok' THEN outcome || ' at ' || location END, '; ') AS exceptions
FROM latest_checks
WHERE :project IN ('', project) AND :version IN ('', version) AND outcome <> 'unexpected'
GROUP BY project, version, name ORDER BY all_agree, project, version, name;

-- last-match: When did each file last match, and which never did?
SELECT a.project, a.version, a.name, (
  SELECT max(c.checked_at) FROM checks c
  WHERE c.project = a.project AND c.version = a.version AND c.name = a.name
    AND c.sha256 = a.sha256 AND c.outcome = 'ok'
) AS last_matched_at
FROM artifacts a WHERE :project IN ('', a.project) AND :version IN ('', a.version)
ORDER BY last_matched_at, a.project, a.version, a.name;

-- incidents: For a failure: when was it last good, first bad, and mended?
WITH timeline AS (
  SELECT project, version, name, location, outcome, checked_at,
    max(CASE WHEN outcome = 'ok' THEN checked_at END) OVER earlier AS last_good_at,
    min(CASE WHEN outcome = 'ok' THEN checked_at END) OVER later AS mended_at
  FROM checks
  WHERE :project IN ('', project) AND :version IN ('', version) AND outcome <> 'unexpected'
  WINDOW earlier AS (PARTITION BY project, version, name, location ORDER BY checked_at),
    later AS (PARTITION BY project, version, name, location ORDER BY checked_at DESC)
)
SELECT project, version, name, location, group_concat(DISTINCT outcome) AS outcomes,
  last_good_at, min(checked_at) AS first_bad_at, mended_at
FROM timeline WHERE outcome <> 'ok'
GROUP BY project, version, name, location, last_good_at ORDER BY first_bad_at;

-- decisions: Who signed, and what was withdrawn, waived or superseded, and why?
SELECT * FROM (
  SELECT project, version, signed_at AS at, 'signed' AS decision, sha256 AS subject,
    signer AS who, NULL AS reason
  FROM manifests
  UNION ALL
  SELECT m.project, m.version, m.signed_at, 'superseded', json_extract(old.value, '$.sha256'),
    m.signer, json_extract(old.value, '$.reason')
  FROM manifests m, json_each(m.manifest, '$.supersedes') old
  UNION ALL
  SELECT project, version, withdrawn_at, 'withdrawn', name, withdrawn_by, reason FROM withdrawals
  UNION ALL
  SELECT project, version, waived_at, 'waived', code || ' ' || coalesce(name, variant), waived_by,
    reason
  FROM waivers
  UNION ALL
  SELECT project, version, recorded_at, 'superseded', name, NULL, 'a later attempt of its job'
  FROM records WHERE state = 'superseded'
)
WHERE :project IN ('', project) AND :version IN ('', version) ORDER BY at;

-- uses: Which releases contain this member, or were built with this input?
SELECT a.project, a.version, 'member' AS found_as, m.path AS name, m.sha256 AS detail,
  a.name AS artifact
FROM members m CROSS JOIN artifacts a ON a.sha256 = m.archive_sha256 WHERE m.path = :name
UNION
SELECT a.project, a.version, 'member', m.path, m.sha256, a.name
FROM members m CROSS JOIN artifacts a ON a.sha256 = m.archive_sha256
WHERE m.sha256 = replace(lower(:name), 'sha256:', '')
UNION
SELECT DISTINCT i.project, i.release_version, 'input', i.name, i.version, NULL
FROM build_inputs i
WHERE :name IN (i.name, i.name || '@' || i.version, i.purl, i.sha256, 'sha256:' || i.sha256)
AND EXISTS (
  SELECT 1 FROM records r
  WHERE r.project = i.project AND r.version = i.release_version AND r.build_id = i.build_id
    AND r.state = 'current'
)
ORDER BY 1, 2, 3, 4;
