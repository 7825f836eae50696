# Builds, signs and publishes the release that a tag names, then reads it back from every host.
# At the index, add this workflow and the environment `release` as a trusted publisher.
name: release
on:
  push:
    tags: ["v[0-9]*"] # The version as the wheels spell it, after a v: v1.0, v2.0rc1.
permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: pipx run build --sdist
        if: matrix.os == 'ubuntu-latest'
      - run: pipx run cibuildwheel --output-dir dist
        env: # Keep these in step with ledger.toml.
          CIBW_BUILD: cp313-* cp314-*
          CIBW_SKIP: "*-musllinux_*"
          CIBW_ARCHS: native
      - uses: OWNER/release-ledger@COMMIT
      - run: ledger collect dist --receipt receipts
      - uses: actions/upload-artifact@v7
        with:
          name: build-${{ matrix.os }}
          overwrite: true
          path: |
            dist
            receipts

  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write # For the release, and the ledger's branch.
      id-token: write # For keyless signing, and trusted publishing.
    env:
      GH_TOKEN: ${{ github.token }}
      TAG: ${{ github.ref_name }}
      RELEASE: demo@${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          pattern: build-*
          merge-multiple: true
      - uses: OWNER/release-ledger@COMMIT
      # A rebuild rarely gives the same bytes, so a re-run goes on with the files that are already
      # out. Either way, nothing is published unless it is complete, signed and on record.
      - id: record
        run: |
          ledger sync --pull
          gh release download "$TAG" --dir dist --clobber -p '*.whl' -p '*.tar.gz' || ledger merge receipts
          ledger check "$RELEASE" --at dist
          ledger export "$RELEASE" --commit "$GITHUB_SHA" --output signed
          ledger checklist "$RELEASE" --until sign
          ledger sync
          ledger checklist "$RELEASE" --until sign # Another run may have built this tag meanwhile.
      # The release may exist: empty, if it was made by hand, or whole, from an earlier attempt.
      - run: |
          gh release create "$TAG" --verify-tag --generate-notes dist/* signed/* ||
            gh release upload "$TAG" dist/* signed/* ||
            ledger check "$RELEASE" --at github
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true # The next step finds out if the index has other bytes.
      - run: ledger sync --pull # So this check follows a nightly one that found nothing yet.
      - run: ledger check "$RELEASE" --wait 10m
      - run: ledger checklist "$RELEASE"
      - run: ledger sync # Failed checks are kept too.
        if: always() && steps.record.outcome == 'success'
