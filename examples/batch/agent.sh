#!/bin/sh
# A script in the place of an AI agent. It copies prepared edits into the worktree and approves
# every review. Its first try at task 43 is off by one, so the project's tests send it back.
set -eu
cat >/dev/null # The prompt, which a real agent would read.

if [ "$WADE_ROLE" = review ]; then
    echo '{"verdict": "approve", "findings": [], "cost_usd": 0}'
else
    sleep 1 # Long enough to see that the three tasks run side by side.
    cp -R "$(dirname "$0")/edits/$WADE_TASK-$WADE_ROLE/." .
    echo '{"summary": "A prepared edit, copied by a script.", "cost_usd": 0}'
fi
