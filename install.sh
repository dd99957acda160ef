#!/bin/sh
# Installs wade from a release archive, once its checksum matches.
#
#   install.sh SOURCE [PREFIX]
#
# SOURCE is the directory or https URL that holds the archives. PREFIX defaults to ~/.local.
set -eu

fail() {
    echo "error: $*" >&2
    exit 1
}

case $#:${1:-} in
    [12]:[!-]*) ;;
    *) fail "usage: install.sh SOURCE [PREFIX]" ;;
esac
source=$1
prefix=${2:-$HOME/.local}
archive=wade-$(uname -s)-$(uname -m).tar.gz
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for file in "$archive" "$archive.sha256"; do
    case $source in
        *://*) curl --proto =https -fsSL -o "$scratch/$file" "$source/$file" ;;
        *) cp "$source/$file" "$scratch/" ;;
    esac || fail "\`$source\` gave no \`$file\`; without one, build wade with \`cargo install\`"
done

if [ "$(uname -s)" = Darwin ]; then
    sum=$(shasum -a 256 <"$scratch/$archive")
else
    sum=$(sha256sum <"$scratch/$archive")
fi
read -r expected _ <"$scratch/$archive.sha256" || true
[ "${sum%% *}" = "$expected" ] || fail "\`$archive\` does not match its checksum; fetch it again"

tar -xzf "$scratch/$archive" -C "$scratch"
mkdir -p "$prefix/bin" "$prefix/share"
cp -R "$scratch/share/." "$prefix/share/"
# A rename leaves a wade that is running undisturbed.
cp "$scratch/bin/wade" "$prefix/bin/.wade.new"
mv -f "$prefix/bin/.wade.new" "$prefix/bin/wade"

echo "Installed $("$prefix/bin/wade" --version) in $prefix/bin."
case :$PATH: in
    *:"$prefix/bin":*) ;;
    *) echo "Add that directory to your PATH." ;;
esac
