//! Leaves a program alone, for the host's checks of its load.

use std::time::Duration;

use probehost_sdk::{Judge, Probe, Result, Tui};

/// Longer than `stays-responsive` and `idles-quietly` take to decide.
pub const JUDGED: Duration = Duration::from_secs(13);
const SAMPLE: Duration = Duration::from_millis(500);
/// Well below what `idles-quietly` allows, since a busy machine gives a program less than it wants.
const QUIET: f64 = 0.1;

/// The CPU time of the target's living processes.
pub fn cpu_time(probe: &Probe) -> Result<Duration> {
    Ok(probe.processes()?.iter().filter(|it| it.exit.is_none()).map(|it| it.cpu).sum())
}

/// Waits for as long as the program works with nothing to show for it, until that has been judged.
/// Says whether it did so for all that time.
pub fn wait_while_it_burns(probe: &Probe, tui: &Tui) -> Result<bool> {
    let (ends, screen) = (probe.now() + JUDGED, tui.text()?);
    while probe.now() < ends {
        let before = cpu_time(probe)?;
        let has_exited = tui.within(SAMPLE).wait_for_exit().in_time()?.is_some();
        let is_quiet = cpu_time(probe)?.saturating_sub(before) < SAMPLE.mul_f64(QUIET);
        if has_exited || is_quiet || tui.text()? != screen {
            return Ok(false);
        }
    }
    Ok(true)
}
