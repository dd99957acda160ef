#!/usr/bin/env bash
# Builds wade and ships four labelled tasks: one asks a question, one conflicts, and one changes the rules.
# WADE names a binary to use instead of building one, and DEMO_DIR an empty directory to work in.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=examples/demo.sh
source "$here/../demo.sh"

start_demo "$here/project"
cp "$here/agent.sh" "$here/notify.sh" ..
# In CI, `ship` would ask for a remote on which to keep its state.
unset CI GITHUB_ACTIONS GITLAB_CI
echo "The agent here is a script, not an AI. There is no forge, so nobody can approve and no CI runs."

# waits COMMAND...: shows a command that must exit 75.
waits() {
    local code=0
    show "$@" || code=$?
    [ "$code" -eq 75 ]
}

waits wade run ship --label tonight
show wade status

echo
echo "A comment answers the question. Task 4 changes a script that wade.toml names, so a person merges it."
show wade task update 3 --comment "Say Goodbye."
show wade run merge 4
show wade run ship 3 --watch
show git log --oneline origin/main
show wade task read 9
show cat ../events

git show origin/main:greet.sh origin/main:farewell.sh >../both.sh
show sh ../both.sh Ada
[ "$(sh ../both.sh Ada)" = "$(printf 'Hello, Ada\nGoodbye')" ]
