#!/usr/bin/env bash
# Builds this machine's release archive and its checksum in a directory: release/archive.sh DIRECTORY
set -euo pipefail
mkdir -p "${1:?usage: release/archive.sh DIRECTORY}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

cargo build --release --locked
wade=${CARGO_TARGET_DIR:-target}/release/wade
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

# put PATH: writes stdin to that place in the archive.
put() {
    mkdir -p "$tree/$(dirname "$1")"
    cat >"$tree/$1"
}
put bin/wade <"$wade"
chmod 755 "$tree/bin/wade"
put share/man/man1/wade.1 <docs/wade.1
put share/doc/wade/LICENSE <LICENSE
"$wade" completion bash | put share/bash-completion/completions/wade
"$wade" completion zsh | put share/zsh/site-functions/_wade
"$wade" completion fish | put share/fish/vendor_completions.d/wade.fish

archive=wade-$(uname -s)-$(uname -m).tar.gz
tar -czf "$out/$archive" -C "$tree" bin share
cd "$out"
shasum -a 256 "$archive" >"$archive.sha256"
echo "$out/$archive"
