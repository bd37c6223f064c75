#!/usr/bin/env bash
# Makes target/cinder-VERSION-TARGET.zip, with the programs, the web player, the manual and the licences.
#
#   scripts/release.sh [TARGET]     by default x86_64-pc-windows-gnu, for which .ci/cross prepares Debian
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:-x86_64-pc-windows-gnu}
name=cinder-$(cargo pkgid | sed 's/.*[#@]//')-$target
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/$name"

web/build.sh
cargo build --locked --release --target "$target"
if [[ $target == *windows* ]]; then
    cp "target/$target"/release/cinder{,-app}.exe "$stage/$name"
else
    cp "target/$target/release/cinder" "$stage/$name"
fi
cp -r web/dist "$stage/$name/player"
rm "$stage/$name"/player/*.d.ts
cp -r README.md LICENSE-* docs "$stage/$name"
# The libraries and fonts that are built in ask that their notices go with them.
cargo tree --locked --target "$target" --target wasm32-unknown-unknown --edges normal,no-proc-macro --prefix none \
    --format '{p} {l}' | sed '/^cinder /d; /^$/d; s/ (\*)$//' | sort -u | while read -r crate version licence; do
    printf '\n==== %s %s: %s ====\n\n' "$crate" "$version" "$licence"
    find "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$crate-${version#v}" -maxdepth 2 -type f \
        \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -path '*/fonts/*.txt' \) -exec cat {} +
done >"$stage/$name/THIRD-PARTY.txt"
(cd "$stage" && zip -qr "$name.zip" "$name")
mv "$stage/$name.zip" target
echo "Wrote target/$name.zip"
