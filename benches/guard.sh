#!/bin/sh
# Times the write guard beside wade-cli's, on the same worktree and payloads.
#
#   cargo build --release
#   python3 -m venv /tmp/wade-cli && /tmp/wade-cli/bin/pip install wade-cli==1.1.0
#   benches/guard.sh target/release/wade /tmp/wade-cli/bin/wade-hook
#
# Needs hyperfine 1.17 or later, jq and GNU time.
set -eu

if [ $# -ne 2 ]; then
    echo "usage: $0 WADE WADE_HOOK" >&2
    exit 2
fi
wade=$(realpath "$1")
wade_hook=$(realpath "$2")
hyperfine=$(command -v hyperfine)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir bin home repo
ln -s "$(command -v git)" bin/git

# Neither program sees the user's settings or AI tools.
isolated() { env -i HOME="$scratch/home" PATH="$scratch/bin" "$@"; }

cat >repo/wade.toml <<'TOML'
[checks.test]
run = "cargo test"

[permissions]
deny = ["curl *"]
ask = ["rm -r *"]
TOML
isolated git -C repo init -q -b main
isolated git -C repo add wade.toml
isolated git -C repo -c user.name=Bench -c user.email=bench@example.com commit -qm start
isolated git -C repo worktree add -q ../tree

measure() {
    jq -n --arg cwd "$scratch/tree" --arg tool "$2" --arg key "$3" --arg value "$4" \
        '{cwd: $cwd, tool_name: $tool, tool_input: {($key): $value}}' >payload.json
    flags="--tool claude --root '$scratch/tree'"
    # wade-hook exits 2 when it denies.
    for side in "ours:'$wade' hook pre-tool-use" "theirs:'$wade_hook' pre_tool_use --guard worktree"; do
        line="${side#*:} $flags"
        isolated "$hyperfine" --shell none --style none --ignore-failure --warmup 3 \
            --input payload.json --export-json times.json "$line" 2>errors || { cat errors >&2 && exit 1; }
        isolated /bin/sh -c "/usr/bin/time -q -f %M -o memory $line" <payload.json >/dev/null 2>&1 || true
        jq --argjson kib "$(cat memory)" '.results[0] + {$kib}' times.json >"${side%%:*}.json"
    done
    jq -rs --arg name "$1" '
        def tenths: . * 10 | round / 10;
        def figures: "\(.median * 1000 | tenths) ms, \((.user + .system) * 1000 | tenths) ms CPU, "
            + "\(.kib / 1024 | tenths) MiB";
        . as [$ours, $theirs]
        | "| \($name) | \($ours | figures) | \($theirs | figures) | \($theirs.median / $ours.median | round)× |"
    ' ours.json theirs.json
}

echo '| Call | wade | wade-cli | Faster |'
echo '|---|---|---|---|'
measure 'File write' Write file_path "$scratch/tree/src/app.rs"
measure 'Shell line' Bash command 'cargo test 2>&1 | tee test.log && git add -A && git commit -m "fix: retry"'
measure 'Refused line' Bash command 'cp -r src /opt/backup'
