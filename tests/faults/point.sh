#!/bin/sh
# A place where a fault can strike. At the one that the test chose, it waits to be told what happens.
CTL=$(dirname "$0")/../ctl
echo "$*" >>"$CTL/points"
[ -e "$CTL/chosen" ] && [ "$(wc -l <"$CTL/points")" -ge "$(cat "$CTL/chosen")" ] || exit 0
mkdir "$CTL/struck" 2>/dev/null || exit 0
echo "$$ $*" >"$CTL/reached"
tries=0
until [ -s "$CTL/status" ]; do
    tries=$((tries + 1))
    [ "$tries" -lt 12000 ] || exit 9
    sleep 0.01
done
exit "$(cat "$CTL/status")"
