#!/bin/sh
# Regenerates host/probes, the links through which `cargo package` gets the Rust probes. Cargo leaves
# out every folder that holds a Cargo.toml, so one link to probes/ would bring none of them.
set -eu

cd "$(dirname "$0")/.."
rm -rf host/probes
for manifest in probes/*/*/Cargo.toml; do
  crate=${manifest%/*}
  mkdir -p "host/$crate"
  ln -s "../../../../$manifest" "host/$crate/Cargo.toml.in"
  ln -s "../../../../$crate/src" "host/$crate/src"
done
