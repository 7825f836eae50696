-- This clause goes before each question that selects from `asked`: the releases that :project and
-- :version name, as people type them. An empty one stands for any; either may be PROJECT@VERSION.
WITH given(release, version) AS (
  SELECT
    trim(CASE WHEN :project = '' AND instr(:version, '@') THEN :version ELSE :project END),
    trim(:version)
),
split(release, version, at) AS (
  -- A project may begin with "@", as npm's scoped packages do.
  SELECT release, version, instr(substr(release, 2), '@') FROM given
),
typed(project, version) AS (
  SELECT
    replace(replace(lower(CASE WHEN at THEN substr(release, 1, at) ELSE release END), '_', '-'), '.', '-'),
    CASE WHEN at THEN substr(release, at + 2) ELSE version END
  FROM split
),
asked(project, version) AS (
  SELECT j.project, j.version FROM typed t, judged j
  WHERE t.project IN ('', j.project) AND (
    t.version IN ('', j.version)
    OR (
      ltrim(lower(t.version), 'v') IN (ltrim(lower(j.version), 'v'), ltrim(j.version, 'v') || '.0')
      OR ltrim(lower(t.version), 'v') || '.0' = ltrim(j.version, 'v')
    ) AND NOT EXISTS (SELECT 1 FROM judged x WHERE x.project = j.project AND x.version = t.version)
  )
)

-- files: Which files, sizes and digests made up this release?
-- needs: project version
SELECT name, size, sha256, os, arch, libc, python, cuda, measured
FROM asked CROSS JOIN artifacts USING (project, version)
WHERE (SELECT count(*) FROM asked) = 1 ORDER BY name;

-- origin: Which commit, run, attempt and job produced this digest?
-- needs: digest
SELECT r.project, r.version, r.name, r.state, b.repository, b.commit_sha, b.dirty, b.run, b.attempt,
  b.job, r.source AS collected_from, r.recorded_at, b.attested, r.replaces, r.signature_only, r.sha256,
  r.collected_by
FROM records r LEFT JOIN builds b
  ON b.project = r.project AND b.version = r.version AND (
    b.build_id = r.build_id OR b.attested AND b.build_id IN (
      SELECT a.build_id FROM attestations a
      WHERE a.project = r.project AND a.version = r.version AND a.name = r.name AND a.sha256 = r.sha256
    )
  )
WHERE r.sha256 IN (
  SELECT sha256 FROM (SELECT ltrim(replace(lower(trim(:digest)), 'sha256', ''), ':= ') AS start)
  CROSS JOIN entries WHERE length(start) >= 4 AND sha256 >= start AND sha256 < start || 'g'
) AND NOT EXISTS (
  -- Bytes that were collected again with --replace are listed once, with what they replace.
  SELECT 1 FROM records o
  WHERE o.sha256 = r.sha256 AND o.project = r.project AND o.version = r.version AND o.name = r.name
    AND r.replaces IS NULL AND o.replaces IS NOT NULL AND o.state = r.state AND o.source IS r.source
    AND (r.build_id IS NULL OR r.build_id = o.build_id)
) AND (r.measured OR NOT EXISTS (
  -- A host's claim adds nothing to the measurement of the same bytes from there.
  SELECT 1 FROM records o
  WHERE o.sha256 = r.sha256 AND o.project = r.project AND o.version = r.version AND o.name = r.name
    AND o.measured AND o.state = r.state AND o.source = r.source AND o.build_id IS r.build_id
))
ORDER BY r.recorded_at;

-- gaps: Which expected variants were never built, or never published?
-- needs: project version
SELECT gap, variant, name, location, code, excused
FROM asked CROSS JOIN release_gaps USING (project, version)
WHERE (SELECT count(*) FROM asked) = 1 ORDER BY position;

-- strangers: What is served that we never built?
SELECT project, version, location, name, code AS outcome, sha256 AS served_sha256,
  since AS checked_at, message, reason AS excused
FROM asked CROSS JOIN step_findings f USING (project, version)
WHERE step = 'publish' AND (
  code = 'unexpected'
  OR code = 'mismatch' AND NOT EXISTS (SELECT 1 FROM records r WHERE r.sha256 = f.sha256 AND r.measured)
)
ORDER BY reason IS NOT NULL, project, version, location, name;

-- two-contents: Has any name had two contents?
SELECT r.project, r.version, r.name, r.size, r.digests, r.state, r.build_id, r.recorded_at
FROM asked CROSS JOIN records r USING (project, version)
WHERE EXISTS (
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
FROM asked CROSS JOIN served_files USING (project, version) WHERE counts OR waived
GROUP BY project, version, name ORDER BY all_agree, project, version, name;

-- last-match: When did each file last match, and which never did?
SELECT project, version, name, max(matched_at) AS last_matched_at FROM (
  SELECT project, version, name, sha256, NULL AS matched_at
  FROM asked CROSS JOIN artifacts USING (project, version)
  UNION ALL
  SELECT project, version, name, artifact_sha256, matched_at
  FROM asked CROSS JOIN served_files USING (project, version) WHERE matched_at IS NOT NULL
)
GROUP BY project, version, name, sha256 ORDER BY last_matched_at, project, version, name;

-- incidents: For a failure: when was it last good, first bad, and mended?
SELECT project, version, n.value AS name, location, outcomes, last_good_at, first_bad_at,
  mended_at, ended_by
FROM (
  -- Outages are sorted before they are spread over their files, which a year makes too many to
  -- sort. The LIMIT makes SQLite keep this order.
  SELECT project, version, position FROM asked CROSS JOIN release_incidents USING (project, version)
  ORDER BY ended_by IS NOT NULL, first_bad_at DESC, project, version, position LIMIT -1
)
CROSS JOIN release_incidents i USING (project, version, position) CROSS JOIN json_each(i.names) n;

-- decisions: Who signed, and what was withdrawn, waived or superseded, and why?
SELECT project, version, at, decision, subject, who, reason
FROM asked CROSS JOIN release_decisions USING (project, version) ORDER BY at, position;

-- uses: Which releases contain this member, or were built with this input?
-- needs: name
SELECT a.project, a.version, 'member' AS found_as, m.path AS name, m.sha256 AS detail,
  a.name AS artifact
FROM members m CROSS JOIN artifacts a ON a.sha256 = m.archive_sha256 WHERE m.path IN (:name, trim(:name))
UNION
SELECT a.project, a.version, 'member', m.path, m.sha256, a.name
FROM members m CROSS JOIN artifacts a ON a.sha256 = m.archive_sha256
-- The digest is spelt out each time, since SQLite takes no subquery into a view's index.
WHERE likelihood(m.sha256 >= ltrim(replace(lower(trim(:name)), 'sha256', ''), ':= '), 0.001)
  AND likelihood(m.sha256 < CASE WHEN length(ltrim(replace(lower(trim(:name)), 'sha256', ''), ':= ')) >= 8
    THEN ltrim(replace(lower(trim(:name)), 'sha256', ''), ':= ') || 'g' END, 0.001)
UNION
SELECT DISTINCT i.project, i.release_version, 'input', i.name, i.version, NULL
FROM build_inputs i, (SELECT ltrim(replace(lower(trim(:name)), 'sha256', ''), ':= ') AS start)
WHERE (
  trim(:name) COLLATE NOCASE IN (i.name, i.name || '@' || i.version, i.purl)
  OR length(start) >= 8 AND instr(i.sha256, start) = 1
) AND EXISTS (
  SELECT 1 FROM records r
  WHERE r.project = i.project AND r.version = i.release_version AND r.build_id = i.build_id
    AND r.state = 'current'
)
ORDER BY 1, 2, 3, 4;
