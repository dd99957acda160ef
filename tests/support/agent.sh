#!/bin/sh
# A custom tool that records each call, then runs the shell that the test gave it for this turn.
CTL=$1
export CTL
who=$WADE_TASK.$WADE_ROLE
turn=$(grep -cxF "$who" "$CTL/calls")
cat >"$CTL/prompt.$who.$turn"
echo "$who" >>"$CTL/calls"

work() {
    echo "$WADE_ROLE $turn" >>"task-$WADE_TASK.txt" &&
        git add "task-$WADE_TASK.txt" && git commit -qm "feat: work"
}

# Blocks until the test, or another agent, creates $CTL/NAME.
await() {
    tries=0
    until [ -e "$CTL/$1" ]; do
        tries=$((tries + 1))
        [ "$tries" -lt 3000 ] || exit 9
        sleep 0.02
    done
}

for name in "$who" "$WADE_ROLE"; do
    script=$CTL/script.$name
    [ -d "$script" ] || continue
    [ -e "$script/$turn" ] && script=$script/$turn || script=$script/last
    eval "$(cat "$script")"
    exit
done
if [ "$WADE_ROLE" = review ]; then echo '{"verdict": "approve"}'; else work; fi
