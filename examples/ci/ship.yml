# Takes each issue with the label `wade` as far as it can go, whenever something may have changed.
# Copy it and ship-wake.yml to .github/workflows/. wade has no public repository yet: replace
# OWNER/wade with your copy. wade.toml must set `cache.remote`, and trust WADE_SIGNING_KEY.
name: Ship

# Each of these runs the main branch's copy of this file.
on:
  schedule:
    - cron: "17,47 * * * *"
  issues:
    types: [labeled, edited]
  issue_comment:
    types: [created, edited]
  workflow_run:
    # Name your own CI workflows in place of Checks.
    workflows: [Checks, Ship wake]
    types: [completed]
  # CI other than Actions.
  check_suite:
    types: [completed]
  workflow_dispatch:

permissions: {}

jobs:
  ship:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    # It holds the secrets, and is limited to the main branch.
    environment: wade
    permissions:
      contents: write
      issues: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
    # A pass looks at the state of things, so of the runs that queue up only the last is needed.
    concurrency:
      group: wade-ship
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install the agent
        run: command -v claude || npm install --global @anthropic-ai/claude-code
      - uses: OWNER/wade@main
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          args: run ship --label wade
          # A push with the job's own token starts no CI.
          token: ${{ secrets.WADE_TOKEN || github.token }}
          signing-key: ${{ secrets.WADE_SIGNING_KEY }}
      - name: Share what a stopped run had finished
        if: cancelled() || failure()
        uses: OWNER/wade@main
        with:
          args: cache push
          signing-key: ${{ secrets.WADE_SIGNING_KEY }}
