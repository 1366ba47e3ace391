#!/bin/sh
# Packs what `make build` left into target/dist: the binary, the probes, licences and checksums.
set -eu

version=$(target/release/probehost --version | cut -d' ' -f2)
name=probehost-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
folder=target/dist/$name
checksum() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

rm -rf "$folder"
mkdir -p "$folder/probes" "$folder/licences"
cp target/release/probehost README.md "$folder"
cp -R docs "$folder"
for probe in probes/*/; do
  cp "target/probes/$(basename "$probe").wasm" "$folder/probes"
done
cp LICENSE-MIT LICENSE-APACHE host/assets/fonts/LICENSE-* "$folder/licences"
python3 scripts/notices.py >"$folder/licences/THIRD-PARTY.txt"

(cd "$folder" && checksum probehost probes/* >SHA256SUMS)
cd target/dist
tar -czf "$name.tar.gz" "$name"
checksum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "target/dist/$name.tar.gz"
