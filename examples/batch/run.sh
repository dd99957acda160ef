#!/usr/bin/env bash
# Builds wade and takes three tasks of a small Rust project to reviewed, pushed branches, twice.
# Arguments go to `wade run implement`: `--ai claude` uses the real Claude Code, which costs money.
# WADE names a binary to use instead of building one, and DEMO_DIR an empty directory to work in.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=examples/demo.sh
source "$here/../demo.sh"

start_demo "$here/project"
cp -R "$here/agent.sh" "$here/edits" ..
[[ " $* " == *" --ai"* ]] || echo "The agent here is a script, not an AI. Pass --ai claude for a real one."

show wade run implement 42 43 44 "$@"
echo
echo "The same command again starts no agent and no check, and pushes nothing."
show wade run implement 42 43 44 "$@"
echo
echo "The project is in $PWD. Try \`wade logs 43\` and \`wade explain 43\` there."
