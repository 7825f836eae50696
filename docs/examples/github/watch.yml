# Checks every release each night, spread over two runners. See release.yml for the set-up.
name: watch
on:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
env:
  LEDGER_DB: kept/ledger.db

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ledger
          path: kept
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: check
          arguments: |
            --all
            --shard=${{ matrix.shard }}/2
            --receipt=checks
        env:
          GH_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: checks-${{ matrix.shard }}
          overwrite: true
          path: checks

  keep:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    concurrency: ledger
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ledger
          path: kept
      - uses: actions/download-artifact@v4
        with:
          pattern: checks-*
          merge-multiple: true
          path: checks
      - uses: OWNER/release-ledger@COMMIT
        with:
          command: merge
          arguments: checks
      - name: Keep the ledger, failed checks included
        working-directory: kept
        run: |
          git add ledger.db
          git -c user.name=CI -c user.email=ci@invalid commit --message "Record the nightly checks"
          git push
