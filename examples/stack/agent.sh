#!/bin/sh
# A script in the place of an AI agent. Tasks 2 and 3 each rewrite the line that their parent wrote,
# so they can start only on the parent's branch, and a plain merge after its squash would conflict.
set -eu
cat >/dev/null # The prompt, which a real agent would read.

rewrite() {
    sed "$1" greet.sh >greet.new
    mv greet.new greet.sh
}

case $WADE_ROLE.$WADE_TASK in
review.*)
    echo '{"verdict": "approve", "findings": [], "cost_usd": 0}'
    exit
    ;;
implement.1) rewrite 's/Hi/Hello/' ;;
implement.2) rewrite "s/Hello/Hello, \${1:-world}/" ;;
implement.3) rewrite 's/}"/}!"/' ;;
implement.4) echo "Usage: sh greet.sh [NAME]" >USAGE.txt ;;
*) exit 1 ;;
esac
echo '{"summary": "A prepared edit, made by a script.", "cost_usd": 0}'
