# Every five minutes, asks the hosts whether they list anything that we never built. Each night,
# downloads every release from every host, and fails if one has changed or gone.
name: watch
on:
  schedule:
    - cron: "*/5 * * * *"
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: write # For the ledger's branch.

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/release-ledger@COMMIT
      - id: pull
        run: ledger sync --pull
      - run: ledger watch
        if: github.event.schedule == '*/5 * * * *'
      - run: ledger check --all
        if: github.event.schedule != '*/5 * * * *'
      - run: ledger sync # Failed checks are kept too.
        if: always() && steps.pull.outcome == 'success'
