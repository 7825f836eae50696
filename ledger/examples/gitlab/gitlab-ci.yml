# Builds, signs and publishes the release that a tag names, to the project's own package registry,
# then reads it back. A pipeline schedule runs the `watch` job.
# Under Settings > CI/CD > Job token permissions, allow Git push requests to the repository.
stages: [build, sign, publish]

variables:
  TOOL_REPOSITORY: https://git.example/OWNER/release-ledger
  TOOL_COMMIT: "COMMIT"
  RELEASE: demo@$CI_COMMIT_TAG
  PACKAGES: $CI_API_V4_URL/projects/$CI_PROJECT_ID/packages

default:
  image: python:3.15 # The tool needs this one, whichever Python a wheel is for.
  before_script:
    - tool=$(mktemp -d)
    - git init --quiet "$tool"
    - git -C "$tool" fetch --quiet --depth 1 "$TOOL_REPOSITORY" "$TOOL_COMMIT"
    - git -C "$tool" checkout --quiet FETCH_HEAD
    - python -I "$tool/action/install.py" ~/release-ledger
    - export PATH=~/release-ledger/bin:$PATH
    - (umask 077; echo "machine $CI_SERVER_HOST login gitlab-ci-token password $CI_JOB_TOKEN" > ~/.netrc)

.on-tags:
  rules:
    - if: $CI_COMMIT_TAG =~ /^v[0-9]/ # The version after a v: v1.0, v2.0rc1.

wheel:
  extends: .on-tags
  stage: build
  parallel:
    matrix:
      - PYTHON: ["3.13", "3.14"] # Keep these in step with ledger.toml.
  script:
    - pip install --quiet uv
    - uv build --wheel --python "$PYTHON"
    - ledger collect dist --receipt receipts
  artifacts:
    paths: [dist, receipts]

sdist:
  extends: .on-tags
  stage: build
  script:
    - pip install --quiet uv
    - uv build --sdist
    - ledger collect dist --receipt receipts
  artifacts:
    paths: [dist, receipts]

sign:
  extends: .on-tags
  stage: sign
  id_tokens:
    SIGSTORE_ID_TOKEN: # For keyless signing.
      aud: sigstore
  script:
    - ledger sync --pull
    - ledger merge receipts
    - ledger check "$RELEASE" --at dist
    - ledger export "$RELEASE" --commit "$CI_COMMIT_SHA" --output signed
    - ledger checklist "$RELEASE" --until sign
    - ledger sync
  artifacts:
    paths: [dist, signed]

publish:
  extends: .on-tags
  stage: publish
  dependencies: [sign] # The files that were signed, even if a build was retried since.
  variables:
    TWINE_USERNAME: gitlab-ci-token
    TWINE_PASSWORD: $CI_JOB_TOKEN
  script:
    - ledger sync --pull
    - ledger check "$RELEASE" --at dist
    - pip install --quiet twine
    # The registry refuses a file that an earlier attempt uploaded, so the check below decides.
    - |
      for file in dist/*; do
        twine upload --repository-url "$PACKAGES/pypi" "$file" || echo "Not uploaded: $file"
      done
    - |
      for file in signed/*; do
        curl -fsS -H "JOB-TOKEN: $CI_JOB_TOKEN" -T "$file" "$PACKAGES/generic/signed/$CI_COMMIT_TAG/" || exit
      done
    - ledger sync --pull # So the check follows a scheduled one that found nothing yet.
    # Failed checks are kept too. In after_script, a failure to keep them would go unnoticed.
    - ledger check "$RELEASE" --wait 2m || failed=$?
    - ledger sync
    - test -z "$failed" || exit "$failed"
    - ledger checklist "$RELEASE"

watch:
  stage: publish
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - ledger sync --pull
    - ledger check --all || failed=$?
    - ledger sync
    - test -z "$failed" || exit "$failed"
