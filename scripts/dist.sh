#!/bin/sh
# Packs a binary, and the probes that `make build` left, into a tarball and three npm packages.
# Usage: dist.sh BINARY FOLDER
set -eu

binary=$1
mkdir -p "$2"
out=$(cd "$2" && pwd)
version=$("$binary" --version | cut -d' ' -f2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

checksum() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

# Packs a staged folder, with these fields set in its package.json.
pack() (
  cd "$stage/$1"
  shift
  npm pkg set version="$version" "$@"
  npm pkg delete private
  npm pack --silent --pack-destination "$out"
)

mkdir "$stage/licences"
cp LICENSE-MIT LICENSE-APACHE host/assets/fonts/LICENSE-* "$stage/licences"
python3 scripts/notices.py >"$stage/licences/THIRD-PARTY.txt"

name=probehost-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
mkdir -p "$stage/$name/probes"
cp -R "$binary" README.md docs "$stage/licences" "$stage/$name"
for probe in probes/general/*/ probes/opencode/*/ probes/examples/*/; do
  cp "target/probes/$(basename "$probe").wasm" "$stage/$name/probes"
done
(cd "$stage/$name" && checksum probehost probes/* >SHA256SUMS)
tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
(cd "$out" && checksum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$name.tar.gz"

os=$(node -p process.platform) cpu=$(node -p process.arch)
cp -R npm/platform "$stage"
cp -R "$binary" "$stage/licences" "$stage/platform"
pack platform name="@probehost/$os-$cpu" "os[]=$os" "cpu[]=$cpu"

# It must not depend on the binary's package: npm would ask a registry for that name, which is not ours.
cp -R npm/probehost "$stage"
cp README.md LICENSE-MIT LICENSE-APACHE "$stage/probehost"
pack probehost

# npm leaves out links, and the SDK reaches the WIT through one.
cp -RL guest-sdk/typescript "$stage/sdk"
rm -rf "$stage/sdk/test" "$stage/sdk/tsconfig.node.json"
cp LICENSE-MIT LICENSE-APACHE "$stage/sdk"
pack sdk
