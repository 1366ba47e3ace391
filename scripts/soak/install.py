"""Installs probehost in each way that users do, deletes the source, and uses what is left."""

import os
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Figure

# Sharing the build folder and the profile saves compiling Wasmtime again.
BUILD = ["--locked", "--target-dir", str(ROOT / "target/install")]
DIST = ROOT / "target/dist"
MAIN_JOB = ["run", "stale_running.wasm", "--seed", "5", "--isolation", "required"]

Words = list[str | Path]


def run(*command: str | Path, cwd: Path) -> None:
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def _cargo_install(source: Path, workdir: Path, *flags: str | Path) -> Words:
    # Cargo takes installed sources never to change, and would reuse an older build.
    run("cargo", "clean", *BUILD, "--release", "--package", "probehost", cwd=ROOT)
    run("cargo", "install", *BUILD, "--root", workdir, *flags, cwd=source)
    return [workdir / "bin/probehost"]


def git(source: Path, workdir: Path) -> Words:
    run("git", "clone", "--quiet", ROOT, source, cwd=ROOT)
    return _cargo_install(source, workdir, "--git", source.as_uri(), "probehost")


def crate(source: Path, workdir: Path) -> Words:
    names = ["probehost-live", "probehost"]
    packages = [f"--package={name}" for name in names]
    run("cargo", "package", *packages, "--locked", "--no-verify", "--allow-dirty", cwd=ROOT)
    live, host = (_unpack(name, source) for name in names)
    manifest = (ROOT / "Cargo.toml").read_text()
    profiles = source / "profiles.toml"
    patch = f'[patch.crates-io]\nprobehost-live.path = "{live}"\n'
    profiles.write_text(manifest[manifest.index("[profile.release]") :] + patch)
    # The packed lock file expects the shared crate in the registry.
    run("cargo", "update", "--config", profiles, "--package", "probehost-live", cwd=host)
    return _cargo_install(source, workdir, "--config", profiles, "--path", host)


def _unpack(name: str, folder: Path) -> Path:
    file = max((ROOT / "target/package").glob(f"{name}-[0-9]*.crate"), key=os.path.getmtime)
    with tarfile.open(file) as archive:
        archive.extractall(folder, filter="data")
    return folder / file.stem


def tarball(_: Path, workdir: Path) -> Words:
    run("tar", "--strip-components=1", "-xzf", *DIST.glob("*.tar.gz"), cwd=workdir)
    return [workdir / "probehost"]


def npm(_: Path, workdir: Path) -> Words:
    packages = [*DIST.glob("probehost-[0-9]*.tgz"), *DIST.glob("probehost-linux-*.tgz")]
    run("npm", "install", "--no-audit", "--prefix", workdir, *packages, cwd=workdir)
    return [workdir / "node_modules/.bin/probehost"]


def _write_probes(probehost: Words, workdir: Path) -> None:
    for language in ("rust", "ts"):
        run(*probehost, "new", language, "--lang", language, cwd=workdir)
        run(*probehost, "build", language, "-o", f"{language}.wasm", cwd=workdir)
        run(*probehost, "run", f"{language}.wasm", "--isolation", "required", cwd=workdir)


def install() -> Iterator[Figure]:
    for installer in (npm, tarball, git, crate):
        with tempfile.TemporaryDirectory() as workdir:
            began = time.monotonic()
            try:
                with tempfile.TemporaryDirectory() as source:
                    probehost = installer(Path(source), Path(workdir))
                run(*probehost, *MAIN_JOB, cwd=Path(workdir))
                seconds = time.monotonic() - began
                _write_probes(probehost, Path(workdir))
                outcome, works = f"{seconds:.0f} s", installer is not npm or seconds < 60
            except subprocess.CalledProcessError as error:
                outcome, works = str(error), False
        what = (
            f"From {installer.__name__} to the end of the main job; then a probe in each language"
        )
        yield Figure(what, outcome, "under 60 s" if installer is npm else "works", works)
