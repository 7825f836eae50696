# Copy to .gitlab-ci.yml, and ledger.toml beside it. Replace `demo`, and the URL in TOOL with where
# this tool lives and a commit of it that you trust.
#
# The wheels go to the project's own package registry. The long-lived ledger and the signed
# manifests are kept there too, as generic packages. A schedule runs the `watch` job.
stages: [build, sign, publish, read-back]

variables:
  TOOL: git+https://git.example/tools/release-ledger@COMMIT
  RELEASE: demo@$CI_COMMIT_TAG # A tag is the version, such as 1.0.
  PACKAGES: $CI_API_V4_URL/projects/$CI_PROJECT_ID/packages

default:
  image: python:3.13
  before_script:
    - pip install --quiet "$TOOL"
    - echo "machine $CI_SERVER_HOST login gitlab-ci-token password $CI_JOB_TOKEN" > ~/.netrc
    - chmod 600 ~/.netrc

.on-tags:
  rules:
    - if: $CI_COMMIT_TAG

.fetch-ledger: &fetch-ledger |
  status=$(curl -sSL -H "JOB-TOKEN: $CI_JOB_TOKEN" -o kept.db -w '%{http_code}' "$PACKAGES/generic/ledger/1/ledger.db")
  case $status in
    200) ledger merge kept.db ;;
    404) echo "There is no ledger yet" ;;
    *) exit 1 ;;
  esac

.store-ledger: &store-ledger |
  curl -fsS -H "JOB-TOKEN: $CI_JOB_TOKEN" -T ledger.db "$PACKAGES/generic/ledger/1/ledger.db"

build:
  extends: .on-tags
  stage: build
  image: python:$PYTHON
  parallel:
    matrix:
      - PYTHON: ["3.12", "3.13"]
  script:
    - pip wheel --no-deps --wheel-dir dist .
    - ledger collect dist --receipt receipts
  artifacts:
    paths: [dist, receipts]

sign:
  stage: sign
  rules:
    - if: $CI_COMMIT_TAG
      when: always # After a failed build too, to show which cells are empty.
  resource_group: ledger
  id_tokens:
    SIGSTORE_ID_TOKEN: # For keyless signing.
      aud: sigstore
  script:
    - *fetch-ledger
    - ledger merge receipts
    - ledger checklist "$RELEASE" --until build --commit "$CI_COMMIT_SHA"
    - ledger check "$RELEASE" --at dist
    - ledger export "$RELEASE" -o signed
    - *store-ledger
  artifacts:
    paths: [signed]

publish:
  extends: .on-tags
  stage: publish
  variables:
    TWINE_USERNAME: gitlab-ci-token
    TWINE_PASSWORD: $CI_JOB_TOKEN
  script:
    - pip install --quiet twine
    - twine upload --repository-url "$PACKAGES/pypi" dist/*
    - |
      for file in signed/*; do
        curl -fsS -H "JOB-TOKEN: $CI_JOB_TOKEN" -T "$file" "$PACKAGES/generic/signed/$CI_COMMIT_TAG/"
      done

read-back:
  extends: .on-tags
  stage: read-back
  resource_group: ledger
  script:
    - *fetch-ledger
    - ledger check "$RELEASE" --wait 10m --index-url "$PACKAGES/pypi/simple"
    - ledger checklist "$RELEASE" --index-url "$PACKAGES/pypi/simple"
  after_script: # Failed checks are kept too.
    - *store-ledger

watch:
  stage: read-back
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: ledger
  script:
    - *fetch-ledger
    - ledger check --all --index-url "$PACKAGES/pypi/simple"
  after_script:
    - *store-ledger
