"""Installs probehost as users do, deletes the source, and uses what is left."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Figure

# Sharing the build folder and the profile saves compiling Wasmtime again.
BUILD = ["--locked", "--target-dir", str(ROOT / "target/install")]


def run(*command: str | Path, cwd: Path) -> None:
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def from_git(source: Path, prefix: Path) -> None:
    run("git", "clone", "--quiet", ROOT, source, cwd=ROOT)
    run(
        "cargo",
        "install",
        *BUILD,
        "--root",
        prefix,
        "--git",
        source.as_uri(),
        "probehost",
        cwd=ROOT,
    )


def from_package(source: Path, prefix: Path) -> None:
    run("cargo", "package", "--locked", "--no-verify", "--allow-dirty", cwd=ROOT)
    crate = max((ROOT / "target/package").glob("probehost-*.crate"), key=os.path.getmtime)
    with tarfile.open(crate) as archive:
        archive.extractall(source, filter="data")
    manifest = (ROOT / "Cargo.toml").read_text()
    profiles = source / "profiles.toml"
    profiles.write_text(manifest[manifest.index("[profile.release]") :])
    flags: list[str | Path] = ["--config", profiles, "--path", source / crate.stem]
    run("cargo", "install", *BUILD, "--root", prefix, *flags, cwd=source)


def use(binary: Path, desk: Path) -> None:
    desk.mkdir()
    run(binary, "run", "stale_running.wasm", "--seed", "5", "--release", "2.2.5", cwd=desk)
    for language in ("rust", "ts"):
        run(binary, "new", language, "--lang", language, cwd=desk)
        run(binary, "build", language, "-o", f"{language}.wasm", cwd=desk)
        run(binary, "run", f"{language}.wasm", "--release", "2.2.5", cwd=desk)


def install() -> Iterator[Figure]:
    for name, installer in (("--git", from_git), ("from a package", from_package)):
        with tempfile.TemporaryDirectory() as folder:
            desk = Path(folder)
            try:
                # Cargo takes installed sources never to change, and would reuse an older build.
                run("cargo", "clean", *BUILD, "--release", "--package", "probehost", cwd=ROOT)
                installer(desk / "source", desk / "prefix")
                shutil.rmtree(desk / "source")
                use(desk / "prefix/bin/probehost", desk / "empty")
                outcome = "works"
            except subprocess.CalledProcessError as error:
                outcome = str(error)
        what = f"cargo install {name}, then new, build and run in both languages"
        yield Figure(what, outcome, "works", outcome == "works")
