#!/usr/bin/env bash
# Builds wade and takes a stack of three tasks, and one beside it, from their text to `main`.
# WADE names a binary to use instead of building one, and DEMO_DIR an empty directory to work in.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=examples/demo.sh
source "$here/../demo.sh"

start_demo "$here/project"
cp "$here/agent.sh" ..
echo "The agent here is a script, not an AI. Task 9 tracks the others: 3 needs 2, which needs 1."

show wade run implement 9
show git log --graph --oneline --decorate-refs=refs/heads --decorate --branches

echo
echo "Each task is squashed into main in turn, and checked against what has landed before it."
show wade run merge 9
show git log --oneline origin/main
show wade task list --state all --deps

git show origin/main:greet.sh >../greet.sh
show sh ../greet.sh Ada
[ "$(sh ../greet.sh Ada)" = "Hello, Ada!" ]
