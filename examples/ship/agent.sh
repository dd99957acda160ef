#!/bin/sh
# A script in the place of an AI agent. Tasks 1 and 2 rewrite the same line, so the later one conflicts.
set -eu
prompt=$(cat)

greet_with() {
    printf '#!/bin/sh\necho "%s"\n' "$1" >greet.sh
}

case $WADE_ROLE.$WADE_TASK in
review.*)
    echo '{"verdict": "approve", "findings": [], "cost_usd": 0}'
    exit
    ;;
implement.1) greet_with "Hello" ;;
implement.2) greet_with "Hi, \${1:-world}" ;;
resolve.*) greet_with "Hello, \${1:-world}" ;;
implement.3)
    case $prompt in
    *"Say Goodbye."*) echo 'echo "Goodbye"' >farewell.sh ;;
    *)
        echo '{"question": "Should it say Bye or Goodbye?", "cost_usd": 0}'
        exit
        ;;
    esac
    ;;
implement.4) echo 'sh -n greet.sh' >>check.sh ;;
*) exit 1 ;;
esac
echo '{"summary": "A prepared edit, made by a script.", "cost_usd": 0}'
