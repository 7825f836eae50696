# Copy to .github/workflows/, and ledger.toml to the top of the repository. Replace `demo`, and
# OWNER/release-ledger@COMMIT with where this tool lives and a commit of it that you trust.
#
# The long-lived ledger is kept on the branch `ledger`. Make it once:
#   git switch --orphan ledger && git commit --allow-empty -m 'Start the ledger' && git push origin ledger
name: release
on:
  push:
    tags: ["[0-9]*"] # A tag is the version, such as 1.0.
permissions:
  contents: read
env:
  RELEASE: demo@${{ github.ref_name }}

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
        python: [cp312, cp313]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: pipx run cibuildwheel --output-dir dist
        env:
          CIBW_BUILD: ${{ matrix.python }}-manylinux_x86_64 ${{ matrix.python }}-win_amd64
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: collect
          arguments: |
            dist
            --receipt=receipts
      - uses: actions/upload-artifact@v4
        with:
          name: build-${{ matrix.os }}-${{ matrix.python }}
          overwrite: true
          path: |
            dist
            receipts

  sign:
    needs: build
    if: ${{ !cancelled() }} # After a failed build too, to show which cells are empty.
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write # For keyless signing.
    env:
      LEDGER_DB: kept/ledger.db
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ledger
          path: kept
      - uses: actions/download-artifact@v4
        with:
          pattern: build-*
          merge-multiple: true
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: merge
          arguments: receipts
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: checklist
          arguments: |
            ${{ env.RELEASE }}
            --until=build
            --commit=${{ github.sha }}
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: export
          arguments: |
            ${{ env.RELEASE }}
            --output=signed
      - name: Make sure that the files which arrived are the ones that were signed
        uses: OWNER/release-ledger@COMMIT
        with:
          command: check
          arguments: |
            ${{ env.RELEASE }}
            --at=dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          overwrite: true
          path: |
            dist
            signed
            kept/ledger.db

  publish:
    needs: [build, sign]
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write
      id-token: write # For trusted publishing.
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/* signed/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
      - uses: pypa/gh-action-pypi-publish@release/v1

  read-back:
    needs: [sign, publish]
    # Whatever was signed is checked and kept, even if publishing stopped half-way.
    if: ${{ !cancelled() && needs.sign.result == 'success' }}
    runs-on: ubuntu-latest
    concurrency: ledger
    permissions:
      contents: write
    env:
      LEDGER_DB: latest/ledger.db
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ledger
          path: latest
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Join this run's copy with whatever the branch has gained meanwhile
        uses: OWNER/release-ledger@COMMIT
        with:
          command: merge
          arguments: kept/ledger.db
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: check
          arguments: |
            ${{ env.RELEASE }}
            --wait=10m
        env:
          GH_TOKEN: ${{ github.token }}
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: checklist
          arguments: ${{ env.RELEASE }}
      - name: Keep the ledger, failed checks included
        if: ${{ !cancelled() }}
        working-directory: latest
        run: |
          git add ledger.db
          git -c user.name=CI -c user.email=ci@invalid commit --message "Record $RELEASE"
          git push
