#!/usr/bin/env bash
# Runs batch.yml twice under act, with a local remote and a scripted agent, and then ship.yml for each
# of its events. It fails if any run but the first starts an agent, or a task does not land.
# It needs act and wade on PATH, and neither Docker nor a network.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p bin home calls action checkout project/.github/workflows

# wade looks for AI tools by itself, so it gets a home and a PATH of its own.
for program in act wade git; do ln -s "$(command -v "$program")" bin/; done
ln -s /usr/bin/true bin/claude
isolated() { env -i PATH="$scratch/bin:/usr/bin:/bin" HOME="$scratch/home" LANG=C.UTF-8 "$@"; }

cp "$here/../../action.yml" action/
cat > checkout/action.yml <<END
name: checkout
description: Stands in for actions/checkout, which only clones from GitHub
inputs: {fetch-depth: {default: "1"}, persist-credentials: {default: "true"}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {DEPTH: "\${{ inputs.fetch-depth }}"}
      run: git clone -q \$([ "\$DEPTH" = 0 ] || echo --depth 1) "file://$scratch/origin.git" .
END
cat > agent.sh <<END
echo "\$WADE_TASK \$WADE_ROLE" >> "$scratch/calls/log"
[ -z "\$GH_TOKEN\$WADE_SIGNING_KEY" ] || exit 1
! printf 'url=%s\n' "\$GITHUB_SERVER_URL" | GIT_TERMINAL_PROMPT=0 git credential fill || exit 1
if [ "\$WADE_ROLE" = review ]; then echo '{"verdict": "approve"}'; else echo work > "\$WADE_TASK.txt"; fi
END

cd project
cp "$here"/{batch,ship,ship-wake}.yml .github/workflows/
task() { printf '\n## #%s\n\n<!-- wade\nlabels: wade\n-->\n\n%s\n' "$@"; }
task '42 feat: a' A. '43 feat: b' 'Depends on #42' '44 feat: c' C. > ISSUES.md
cat > wade.toml <<END
ai.default_tool = "scripted"
tools.scripted.command = ["sh", "$scratch/agent.sh"]
sandbox.writable = ["$scratch/calls"]
checks.test.run = "echo check >> '$scratch/calls/log'"
ship.approvals = 0
cache = { remote = "origin", trusted_keys = ["$(isolated wade cache key)"] }
END
# Out of the home that the jobs share, so that only the secret gives them the key.
key=$(cat ../home/.local/share/wade/signing-key)
rm ../home/.local/share/wade/signing-key
isolated sh -ec 'git init -q --bare -b main ../origin.git; git init -q -b main; git add -A
    git -c user.name=Test -c user.email=test@example.com commit -qm "chore: start"
    git push -q ../origin.git main'

# run WORKFLOW EVENT [FLAG...]
run() {
    isolated ACT_DISABLE_VERSION_CHECK=1 act -W ".github/workflows/$1" "${@:2}" -P ubuntu-latest=-self-hosted \
        --action-offline-mode --no-cache-server --no-skip-checkout --container-daemon-socket - \
        --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 \
        --local-repository "OWNER/wade@main=$scratch/action" \
        --local-repository "actions/checkout@v7=$scratch/checkout" \
        -s GITHUB_TOKEN=dummy -s WADE_SIGNING_KEY="$key" | tee ../output
}
batch() {
    run batch.yml workflow_dispatch --input tasks="42 43 44"
    [ "$(grep -c '| 4[234] | feat: . | done |' ../output)" -ge 3 ]
}
batch
first=$(wc -l < ../calls/log)
batch
second=$(($(wc -l < ../calls/log) - first))
echo "Agents and checks started: $((first)) in the first run, $second in the second."
[ "$first" -eq 9 ] && [ "$second" -eq 0 ]

run ship-wake.yml pull_request_review
for event in schedule issue_comment workflow_run check_suite; do run ship.yml "$event"; done
[ "$(git -C ../origin.git ls-tree --name-only main | grep -c '^4[234].txt$')" -eq 3 ]
[ "$(grep -vc check ../calls/log)" -eq 6 ]
echo "ship landed all three, and started no agent."
