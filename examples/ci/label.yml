# Implements an issue when somebody with write access gives it the label `wade`.
# Copy it to .github/workflows/. wade has no public repository yet: replace OWNER/wade with your copy.
name: Label

on:
  issues:
    types: [labeled]

permissions: {}

jobs:
  # Triage access is enough to add a label, and `author_association` is not a permission.
  sender:
    if: github.event.label.name == 'wade'
    runs-on: ubuntu-latest
    outputs:
      permission: ${{ steps.ask.outputs.permission }}
    steps:
      - id: ask
        env:
          GH_TOKEN: ${{ github.token }}
          SENDER: ${{ github.event.sender.login }}
        run: |
          permission=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$SENDER/permission" --jq .permission)
          echo "permission=$permission" >> "$GITHUB_OUTPUT"

  implement:
    needs: sender
    if: needs.sender.outputs.permission == 'write' || needs.sender.outputs.permission == 'admin'
    runs-on: ubuntu-latest
    # It holds the secrets, and is limited to the main branch.
    environment: wade
    permissions:
      contents: write
      issues: write
      pull-requests: write
    concurrency:
      group: wade-task-${{ github.event.issue.number }}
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
          args: run implement ${{ github.event.issue.number }}
          # Workflows wait for approval on a pull request that the job's own token opened.
          token: ${{ secrets.WADE_TOKEN || github.token }}
          signing-key: ${{ secrets.WADE_SIGNING_KEY }}
      - name: Share what a stopped run had finished
        if: cancelled() || failure()
        uses: OWNER/wade@main
        with:
          args: cache push
          signing-key: ${{ secrets.WADE_SIGNING_KEY }}
