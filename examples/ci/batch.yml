# A batch with one job for each group of dependent tasks. Run it again to continue where it stopped.
# Copy it to .github/workflows/. wade has no public repository yet: replace OWNER/wade with your copy.
name: Batch

on:
  workflow_dispatch:
    inputs:
      tasks:
        description: The tasks, such as "42 43", or a tracking issue
        required: true

permissions: {}

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: read
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      tasks: ${{ steps.plan.outputs.tasks }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: plan
        uses: OWNER/wade@main
        with:
          args: run implement --matrix -- ${{ inputs.tasks }}

  implement:
    needs: plan
    # An empty matrix is an error.
    if: needs.plan.outputs.tasks != ''
    strategy:
      fail-fast: false
      max-parallel: 8
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ubuntu-latest
    # It holds the secrets, and is limited to the main branch.
    environment: wade
    permissions:
      contents: write
      issues: write
      pull-requests: write
    concurrency:
      group: wade-task-${{ matrix.tasks }}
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
          args: run implement ${{ matrix.tasks }}
          # Workflows wait for approval on a pull request that the job's own token opened.
          token: ${{ secrets.WADE_TOKEN || github.token }}
          signing-key: ${{ secrets.WADE_SIGNING_KEY }}
      - name: Share what a stopped run had finished
        if: cancelled() || failure()
        uses: OWNER/wade@main
        with:
          args: cache push
          signing-key: ${{ secrets.WADE_SIGNING_KEY }}

  summary:
    needs: [plan, implement]
    if: ${{ !cancelled() && needs.plan.outputs.tasks != '' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/wade@main
        with:
          args: cache pull
      - name: Write the summary
        env:
          GH_TOKEN: ${{ github.token }}
          TASKS: ${{ needs.plan.outputs.tasks }}
        run: |
          read -ra ids <<< "$TASKS"
          wade status --format markdown "${ids[@]}" | tee -a "$GITHUB_STEP_SUMMARY"
