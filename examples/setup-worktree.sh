#!/bin/sh
# A starter for the script that prepares each new worktree. Copy it into your project and name it:
#
#   [hooks]
#   post_worktree_create = "scripts/setup-worktree.sh"
#   copy_to_worktree = [".env"]
#
# It runs in the worktree, and again when a lockfile has changed. If it fails, so does the task.
# List what it creates in .gitignore. WADE_PORT is the first of ten ports that are the task's alone.
set -eu

if [ -f pnpm-lock.yaml ]; then pnpm install --frozen-lockfile; fi
if [ -f package-lock.json ]; then npm ci; fi
if [ -f uv.lock ]; then uv sync --locked; fi
if [ -f Cargo.lock ]; then cargo fetch --locked; fi
if [ -f go.sum ]; then go mod download; fi
