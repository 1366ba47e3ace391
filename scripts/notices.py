"""Prints the licences of the crates and npm packages that end up in the binary and the probes."""

import json
import platform
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

LICENCE_FILES = ("LICENSE*", "LICENCE*", "COPYING*", "NOTICE*", "license*")
# It comes compiled into componentize-qjs, so no package brings its licence.
QUICKJS = """The engine in every TypeScript probe. Copyright Fabrice Bellard, Charlie Gordon
and the QuickJS-NG contributors. The licence's terms are those in LICENSE-MIT."""

GLIBC = """The GNU C Library. Copyright Free Software Foundation, Inc. and others.
The Linux binary is linked statically with this library, unchanged from how the build machine's
distribution ships it. The library and its use are covered by the licence below. Its source is at
https://sourceware.org/glibc. To link probehost with another version of it, run `make dist` in
probehost's source on a machine that has that version."""


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def packages() -> Iterator[tuple[str, Path]]:
    """Each package's name, version and declared licence, and its folder."""
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version", "1"))
    tree = output(
        "cargo", "tree", "--locked", "--workspace", "--edges", "normal", "--prefix", "none"
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    for crate in metadata["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            title = f"{crate['name']} {crate['version']} ({crate['license']})"
            yield title, Path(crate["manifest_path"]).parent
    for path, package in json.loads(Path("package-lock.json").read_text())["packages"].items():
        if "node_modules/" in path and not {"dev", "link", "optional"} & package.keys():
            name = path.rpartition("node_modules/")[2]
            yield f"{name} {package['version']} ({package.get('license')})", Path(path)


def main() -> None:
    titles_by_text: dict[str, list[str]] = defaultdict(list, {QUICKJS: ["QuickJS (MIT)"]})
    library, version = platform.libc_ver()
    if library == "glibc":
        terms = Path(__file__).with_name("LGPL-2.1.txt").read_text()
        titles_by_text[f"{GLIBC}\n\n{terms}"] = [f"glibc {version} (LGPL-2.1-or-later)"]
    for title, folder in packages():
        files = sorted(
            file for name in LICENCE_FILES for file in folder.glob(name) if file.is_file()
        )
        texts = [file.read_text(errors="replace").strip() for file in files]
        for text in texts or ["These packages name their licence, and ship no text of it."]:
            titles_by_text[text].append(title)
    for text, titles in titles_by_text.items():
        print("=" * 100, *titles, "", text, "", sep="\n")


if __name__ == "__main__":
    main()
