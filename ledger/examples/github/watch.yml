# Downloads every release from every host each night, and fails if one has changed or gone.
name: watch
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: write # For the ledger's branch.

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/release-ledger@COMMIT
      - id: pull
        run: ledger sync --pull
      - run: ledger check --all
        env:
          GH_TOKEN: ${{ github.token }}
      - run: ledger sync # Failed checks are kept too.
        if: always() && steps.pull.outcome == 'success'
