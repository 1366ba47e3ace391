#!/bin/sh
# Makes sure that the named prerequisites are there. It installs those that it can without asking for
# a password, and names the others with how to get them.
set -eu
PATH="$PWD/target/tools/bin:$PATH"

have() {
  case $1 in
    wasm32-wasip2 | aarch64-apple-darwin) [ -d "$(rustc --print target-libdir --target "$1" 2>/dev/null)" ] ;;
    venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    bubbletea) [ -d /usr/share/gocode/src/github.com/charmbracelet/bubbletea ] ;;
    chromium) [ -n "${CHROMIUM:-}" ] || command -v chromium >/dev/null ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

debian_package() {
  case $1 in
    bwrap) echo bubblewrap ;;
    bubbletea) echo golang-github-charmbracelet-bubbletea-dev ;;
    cc) echo build-essential ;;
    go) echo golang-go ;;
    ip) echo iproute2 ;;
    kak) echo kakoune ;;
    redis-cli) echo redis-tools ;;
    taskset | unshare) echo util-linux ;;
    venv) echo python3-venv ;;
    xz) echo xz-utils ;;
    *) echo "$1" ;;
  esac
}

hint() {
  case $1 in
    cargo) echo "install Rust with rustup" ;;
    npm) echo "install Node.js 20 or later" ;;
    wasm32-wasip2 | aarch64-apple-darwin) echo "run: rustup target add $1" ;;
    actionlint) echo "run: brew install actionlint, or micromamba install -c conda-forge actionlint" ;;
    *) echo "run: sudo apt-get install $(debian_package "$1"), or your system's equivalent" ;;
  esac
}

packages=
for name in "$@"; do
  have "$name" && continue
  case $name in
    cargo | npm) ;;
    wasm32-wasip2 | aarch64-apple-darwin) if have rustup; then rustup target add "$name"; fi ;;
    actionlint) if have micromamba; then micromamba create --quiet --yes --prefix "$PWD/target/tools" --channel conda-forge "$name"; fi ;;
    *) packages="$packages $(debian_package "$name")" ;;
  esac
done

if [ -n "$packages" ] && have apt-get && [ "$(id -u)" = 0 ]; then
  apt-get update -qq
  # shellcheck disable=SC2086 # one word for each package
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages >/dev/null
fi

missing=0
for name in "$@"; do
  have "$name" && continue
  echo "missing prerequisite: $name; $(hint "$name")" >&2
  missing=1
done
exit $missing
