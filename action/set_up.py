"""Puts probehost's binary on the PATH, and allows user namespaces.

It unpacks the package itself, so it needs no npm and can ask no registry for anything.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import IO

from runner import append, files

# Ubuntu turns this on from 24.04.
RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
NPM_CPUS = {"x86_64": "x64", "aarch64": "arm64"}


def member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    file = archive.extractfile(f"package/{name}")
    if file is None:
        raise KeyError(name)
    return file


def unpack_binary(packages: list[str], binary: Path) -> None:
    """Takes it from the package for this runner, and passes over the others."""
    wanted = f"@probehost/{sys.platform}-{NPM_CPUS.get(platform.machine(), platform.machine())}"
    for package in packages:
        try:
            with tarfile.open(package) as archive:
                if json.load(member(archive, "package.json"))["name"] == wanted:
                    binary.write_bytes(member(archive, "probehost").read())
                    binary.chmod(0o755)
                    return
        except (OSError, EOFError, KeyError, ValueError, tarfile.TarError) as error:
            sys.exit(f"::error::`packages` takes the .tgz files of `make dist`; {package}: {error}")
    sys.exit(f"::error::none of the files in `packages` is {wanted}, the binary for this runner")


def allow_user_namespaces() -> None:
    """A container may have namespaces even so. If it has none, the run refuses to start."""
    if not RESTRICTION.exists() or RESTRICTION.read_text().strip() == "0":
        return
    setting = f"kernel.{RESTRICTION.name}=0"
    try:
        if os.geteuid() != 0 and shutil.which("sudo"):
            subprocess.run(["sudo", "--non-interactive", "sysctl", setting], check=True)
        else:
            RESTRICTION.write_text("0")
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"::warning::cannot set {setting}, so user namespaces may be refused: {error}")


def main() -> None:
    binary = Path(os.environ["RUNNER_TEMP"], "probehost", "probehost")
    binary.parent.mkdir(exist_ok=True)
    unpack_binary(files("PACKAGES"), binary)
    try:
        subprocess.run([binary, "--version"], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"::error::cannot start probehost: {error}")
    allow_user_namespaces()
    append("GITHUB_PATH", str(binary.parent))


if __name__ == "__main__":
    main()
