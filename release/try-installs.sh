#!/usr/bin/env bash
# Installs the committed wade from git, from its packaged crates and from its release archive,
# and has each copy take a task to a pushed branch, outside the checkout and with only git on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Unoptimised and in one directory, so that the dependencies are built once, and quickly.
build=(--quiet --debug --target-dir "${CARGO_TARGET_DIR:-$root/target}/installs")

from_git() {
    cargo install "${build[@]}" --locked --root "$1" --git "file://$root" --rev "$(git rev-parse HEAD)" wade
}

from_crates() {
    cargo package --quiet --workspace --no-verify --allow-dirty --target-dir "$scratch"
    for crate in "$scratch"/package/*.crate; do tar -xzf "$crate" -C "$scratch"; done
    # No registry has the two libraries yet, so the packaged ones stand in for it.
    for library in wade-cache wade-graph; do
        printf '[patch.crates-io.%s]\npath = "%s"\n' "$library" "$(echo "$scratch/$library"-*)"
    done >"$scratch/patch.toml"
    cargo install "${build[@]}" --locked --root "$1" --config "$scratch/patch.toml" --path "$scratch"/wade-[0-9]*
}

from_archive() {
    archive=$(release/archive.sh "$scratch/release")
    ./install.sh "$scratch/release" "$1"
    test -s "$1/share/man/man1/wade.1"
    test -s "$1/share/zsh/site-functions/_wade"
    test "$(wc -c <"$1/bin/wade")" -lt 20000000
    echo damage >>"$archive"
    if ./install.sh "$scratch/release" "$scratch/refused" 2>/dev/null || [ -e "$scratch/refused" ]; then
        echo "error: a damaged archive was installed" >&2
        exit 1
    fi
}

main_job() (
    prefix=$1
    ln -s "$(command -v git)" "$prefix/bin/"
    isolated() { env -i HOME="$prefix" PATH="$prefix/bin" "$@"; }
    cd "$prefix"
    printf '[user]\nname = Test\nemail = test@example.com\n' >.gitconfig
    isolated git init --quiet --bare --initial-branch=main origin.git
    isolated git clone --quiet origin.git project 2>/dev/null
    cd project
    cat >wade.toml <<'TOML'
ai.default_tool = "script"
tools.script.command = ["/bin/sh", "-c", '''
if [ "$WADE_ROLE" = review ]; then echo '{"verdict": "approve"}'; else echo hello > hello.txt; fi''']
checks.hello.run = "test -s hello.txt"
TOML
    printf '## #1 feat: greet\n\nSay hello.\n' >ISSUES.md
    isolated git add --all
    isolated git commit --quiet --message "chore: start"
    isolated git push --quiet origin HEAD:main
    isolated wade run implement 1
    test "$(isolated git -C ../origin.git show feat/1-feat-greet:hello.txt)" = hello
)

for way in ${1:-git crates archive}; do
    "from_$way" "$scratch/$way"
    main_job "$scratch/$way"
    echo "The install from $way works."
done
