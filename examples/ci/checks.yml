# Checks with the shared cache, and `wade verify`, on every pull request.
# Copy it to .github/workflows/. wade has no public repository yet: replace OWNER/wade with your copy.
name: Checks

on:
  pull_request:
  # A merge queue waits for ever for a required check that it does not start.
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # This runs the pull request's code, so it gets no signing key and cannot push. It uses the shared
  # receipts, and warns that it could not add its own.
  check:
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/wade@main
        with:
          args: run check --clean

  # Make this a required status check. It runs nothing from the checkout. In a merge queue it is
  # skipped, which counts as a pass.
  verify:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          # The default is GitHub's test merge, which no gate has seen.
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      - uses: OWNER/wade@main
        with:
          args: verify

  # Merged code is trusted, so its passes are signed and shared.
  share:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # It holds the secret and is limited to the main branch, so no pull request can ask for the key.
    environment: wade
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/wade@main
        with:
          args: run check --clean
          signing-key: ${{ secrets.WADE_SIGNING_KEY }}
