-- files: Which files, sizes and digests made up this release?
SELECT name, size, sha256, os, arch, libc, python, cuda, measured
FROM artifacts WHERE project = :project AND version = :version ORDER BY name;

-- origin: Which commit, run, attempt and job produced this digest?
SELECT r.project, r.version, r.name, r.state, b.repository, b.commit_sha, b.dirty, b.run, b.attempt,
  b.job, r.source AS collected_from, r.recorded_at, b.attested, r.replaces, r.signature_only
FROM records r LEFT JOIN builds b
  ON b.project = r.project AND b.version = r.version AND (
    b.build_id = r.build_id OR b.attested AND b.build_id IN (
      SELECT a.build_id FROM attestations a
      WHERE a.project = r.project AND a.version = r.version AND a.name = r.name AND a.sha256 = r.sha256
    )
  )
WHERE r.sha256 = replace(lower(:digest), 'sha256:', '') ORDER BY r.recorded_at;

-- gaps: Which expected variants were never built, or never published?
SELECT gap, variant, name, location, code, excused
FROM release_gaps WHERE project = :project AND version = :version ORDER BY position;

-- strangers: What is served that we never built?
SELECT project, version, location, name, code AS outcome, sha256 AS served_sha256,
  since AS checked_at, message, reason AS excused
FROM step_findings f
WHERE :project IN ('', project) AND :version IN ('', version) AND step = 'publish' AND (
  code = 'unexpected'
  OR code = 'mismatch' AND NOT EXISTS (SELECT 1 FROM records r WHERE r.sha256 = f.sha256 AND r.measured)
)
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
SELECT project, version, name, count(location) AS locations, sum(state = 'ok') AS matching,
  count(DISTINCT CASE WHEN state <> 'unchecked' THEN served_sha256 END) AS contents_served,
  min(state = 'ok') AS all_agree,
  group_concat(CASE WHEN state <> 'ok' THEN
    CASE WHEN counts THEN '' ELSE 'waived ' END || state || coalesce(' at ' || location, '')
  END, '; ') AS exceptions
FROM served_files
WHERE :project IN ('', project) AND :version IN ('', version) AND (counts OR waived)
GROUP BY project, version, name ORDER BY all_agree, project, version, name;

-- last-match: When did each file last match, and which never did?
SELECT project, version, name, max(matched_at) AS last_matched_at FROM (
  SELECT project, version, name, sha256, NULL AS matched_at FROM artifacts
  WHERE :project IN ('', project) AND :version IN ('', version)
  UNION ALL
  SELECT project, version, name, artifact_sha256, matched_at FROM served_files
  WHERE :project IN ('', project) AND :version IN ('', version) AND matched_at IS NOT NULL
)
GROUP BY project, version, name, sha256 ORDER BY last_matched_at, project, version, name;

-- incidents: For a failure: when was it last good, first bad, and mended?
SELECT i.project, i.version, n.value AS name, i.location, i.outcomes, i.last_good_at,
  i.first_bad_at, i.mended_at, i.ended_by
FROM release_incidents i, json_each(i.names) n
WHERE :project IN ('', i.project) AND :version IN ('', i.version)
ORDER BY i.first_bad_at, i.project, i.version, i.location, n.value;

-- decisions: Who signed, and what was withdrawn, waived or superseded, and why?
SELECT project, version, at, decision, subject, who, reason FROM release_decisions
WHERE :project IN ('', project) AND :version IN ('', version) ORDER BY at, position;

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
