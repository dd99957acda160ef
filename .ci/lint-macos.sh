#!/usr/bin/env bash
# Compiles and lints the macOS code on Linux, with conda-forge's Rust and zig. Nothing is linked or run.
set -euo pipefail
cd "$(dirname "$0")/.."
target=aarch64-apple-darwin
tools=${MACOS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/wade-macos-tools}
if [ ! -x "$tools/bin/zig" ]; then
    micromamba create -y -q -p "$tools" -c conda-forge rust=1.96 "rust-std-$target=1.96" zig=0.15
fi

# zig has macOS's headers for the dependencies in C, and its own names for targets.
cat >"$tools/bin/macos-cc" <<'SCRIPT'
#!/bin/sh
for word; do
    shift
    case $word in --target=* | -arch | arm64) ;; *) set -- "$@" "$word" ;; esac
done
exec zig cc -target aarch64-macos "$@"
SCRIPT
chmod +x "$tools/bin/macos-cc"

PATH=$tools/bin:$PATH CC_aarch64_apple_darwin=macos-cc AR_aarch64_apple_darwin='zig ar' \
    cargo-clippy clippy --workspace --all-targets --locked --target "$target" \
    --target-dir "${CARGO_TARGET_DIR:-target}/macos" -- -D warnings
