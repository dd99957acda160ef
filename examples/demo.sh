# shellcheck shell=bash
# What the examples share: a built wade, and a copy of a project with a remote of its own.

# start_demo PROJECT: leaves the shell in a clone of PROJECT, with wade on PATH.
start_demo() {
    local root demo
    root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
    if [ -z "${WADE:-}" ]; then
        cargo build --release --manifest-path "$root/Cargo.toml"
        WADE=${CARGO_TARGET_DIR:-$root/target}/release/wade
    fi
    PATH=$(cd "$(dirname "$WADE")" && pwd):$PATH
    # Each worktree builds in a directory of its own, and the demo never talks to a forge.
    unset CARGO_TARGET_DIR GH_REPO

    demo=${DEMO_DIR:-$(mktemp -d)}
    git init --quiet --bare --initial-branch=main "$demo/origin.git"
    cp -R "$1" "$demo/project"
    cd "$demo/project" || exit
    git init --quiet --initial-branch=main
    git config user.name "wade example"
    git config user.email example@localhost
    git config commit.gpgsign false
    git remote add origin "$demo/origin.git"
    git add --all
    git commit --quiet --message "chore: start"
    git push --quiet --set-upstream origin main
}

# show COMMAND...: prints a command and runs it.
show() {
    printf '\n$ %s\n' "$*"
    "$@"
}
