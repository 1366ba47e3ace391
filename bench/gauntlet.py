"""What probehost adds to a real campaign: `stale_running` on OpenCode."""

import sys
from statistics import mean, median

from bench import phases
from bench.host import Host, run
from bench.report import MB, Figures, table
from bench.usage import Usage, watch

RELEASE = "2.2.5"
STEPS = 40
GROWTH_SEED = 1


def seeds(host: Host, count: int) -> Figures:
    binary = _warm_up(host)
    boots, runs = [], []
    for seed in range(1, count + 1):
        boots.append(_bare_boot(host, binary))
        runs.append(watch(_command(host, seed, STEPS)))
    times = [it.wall_s for it in runs]
    seed_s, boot_s = median(times), median(boots)
    host_s, target_s = mean(it.host_cpu_s for it in runs), mean(it.target_cpu_s for it in runs)
    rss = max(it.rss_bytes for it in runs) / MB
    keys = {
        "gauntlet_vs_boot": seed_s / boot_s,
        "host_cpu_share": host_s / (host_s + target_s),
        "host_rss_mb": rss,
    }
    figures = [
        ["A seed, median", f"{seed_s:.1f} s"],
        ["The fastest and the slowest", f"{min(times):.1f} s, {max(times):.1f} s"],
        ["The bare script's boot, median", f"{boot_s:.2f} s"],
        ["probehost's CPU time, mean", f"{host_s:.2f} s"],
        ["The target's CPU time, mean", f"{target_s:.1f} s"],
        ["probehost's peak RSS", f"{rss:.1f} MB"],
    ]
    return Figures(keys, table([f"Seeds 1 to {count}", ""], figures) + "\n\n" + _phases(runs))


def growth(host: Host) -> Figures:
    _warm_up(host)
    runs = {steps: watch(_command(host, GROWTH_SEED, steps)) for steps in (STEPS, 10 * STEPS)}
    # Spread over ten times the steps, the boot would hide any growth.
    short_s, long_s = per_step = [
        it.host_cpu_after(phases.split(it.folder, it.wall_s)[phases.BOOT]) / steps
        for steps, it in runs.items()
    ]
    short, long = runs.values()
    rows = [
        [str(steps), f"{it.wall_s:.0f} s", f"{cpu * 1000:.1f} ms", f"{it.rss_bytes / MB:.1f} MB"]
        for (steps, it), cpu in zip(runs.items(), per_step, strict=True)
    ]
    keys = {
        "memory_growth_10x": long.rss_bytes / short.rss_bytes,
        "time_growth_10x": long_s / short_s,
    }
    return Figures(keys, table(["Steps", "Time", "probehost's CPU a step", "Its peak RSS"], rows))


def _command(host: Host, seed: int, steps: int) -> list[str]:
    flags = f"--release {RELEASE} --set restarts=off --seed {seed} --steps {steps} --timeout 20m"
    return host.command("probes/stale_running", *flags.split())


def _warm_up(host: Host) -> str:
    """Fetches the release and compiles the probe. Returns the path that probehost announces."""
    lines = run(_command(host, seed=1, steps=1)).stderr.splitlines()
    prefix = f"opencode {RELEASE} "
    return next(line.removeprefix(prefix).strip() for line in lines if line.startswith(prefix))


def _bare_boot(host: Host, binary: str) -> float:
    alone = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
    return float(
        run([*alone, sys.executable, "-m", "bench.boot", binary, str(host.scratch)]).stdout
    )


def _phases(runs: list[Usage]) -> str:
    splits = [phases.split(it.folder, it.wall_s) for it in runs]
    means = {phase: mean(split[phase] for split in splits) for phase in splits[0]}
    rows = [[it, f"{s:.2f} s", f"{s / sum(means.values()):.0%}"] for it, s in means.items()]
    return table(["Where a seed's time goes", "Mean", "Share"], rows)
