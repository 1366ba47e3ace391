"""Installs probehost outside the repository's own packages, and allows user namespaces."""

import os
import subprocess
import sys
from pathlib import Path

from runner import append, files

# Ubuntu turns this on from 24.04.
RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def main() -> None:
    packages = files("PACKAGES")
    if not packages:
        sys.exit("::error::the input `packages` is empty")
    prefix = Path(os.environ["RUNNER_TEMP"], "probehost")
    flags = ["--prefix", str(prefix), "--ignore-scripts", "--no-audit", "--no-fund"]
    programs = prefix / "node_modules/.bin"
    commands = [["npm", "install", *flags, *packages], [str(programs / "probehost"), "--version"]]
    if RESTRICTION.exists() and RESTRICTION.read_text().strip() != "0":
        commands.append(["sudo", "sysctl", f"kernel.{RESTRICTION.name}=0"])
    try:
        for command in commands:
            subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"::error::cannot set up probehost: {error}")
    append("GITHUB_PATH", str(programs))


if __name__ == "__main__":
    main()
