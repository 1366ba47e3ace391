//! Starts a TUI, side by side with the server if that is still booting.

use std::time::Duration;

use probehost_sdk::network::{Conditions, Flow};
use probehost_sdk::{Judge, Launch, Result, ServerState};

use crate::api::BOOT_TIMEOUT;
use crate::{Api, Session, Tui};

/// The TUI exits unless its first request is answered within 5 s. So one that has waited this long
/// for the server is frozen, and started again afterwards.
const EARLY_TUI_TIMEOUT: Duration = Duration::from_secs(2);

/// A TUI that starts before the server must name a session that does not exist yet. OpenCode's ids
/// count down, so this one is the oldest.
const FIRST_ROOT: &str = "ses_ffffffffffff0000FirstRoot0";

#[track_caller]
pub(crate) fn open_tui(api: &Api, options: Launch) -> Result<Tui> {
    if !is_booting(api)? {
        api.connect()?;
    }
    let tui = Tui::launch(api, options)?;
    let frozen = wait_for_server(&tui)?;
    finish_starting(tui, frozen)
}

#[track_caller]
pub(crate) fn open_tui_on_new_root(api: &Api, title: &str) -> Result<(Tui, Session)> {
    let showing = |id: &str| Launch::new().arg("--session").arg(id);
    let create = |id| Session::create_as(api, id, title).or_error("cannot create a root");
    if !is_booting(api)? {
        let root = create(None)?;
        return Ok((open_tui(api, showing(root.id()))?, root));
    }
    let tui = Tui::launch(api, showing(FIRST_ROOT))?;
    // It must not ask for its session before that is there.
    tui.wire().set_conditions(&Conditions::new().both(Flow::new().blackhole()))?;
    let frozen = wait_for_server(&tui)?;
    let root = create(Some(FIRST_ROOT))?;
    tui.wire().heal()?;
    Ok((finish_starting(tui, frozen)?, root))
}

/// Only during the first start does the host keep a TUI's connections waiting.
fn is_booting(api: &Api) -> Result<bool> {
    let status = api.probe.server().status()?;
    Ok(status.starts == 1 && status.state == ServerState::Starting)
}

/// Says whether the TUI had to be frozen.
#[track_caller]
fn wait_for_server(tui: &Tui) -> Result<bool> {
    let boot = tui.api.probe.check("server-starts").within(EARLY_TUI_TIMEOUT);
    let is_late = boot.eventually(|| Ok(!is_booting(&tui.api)?)).in_time()?.is_none();
    if is_late {
        tui.pause()?;
    }
    tui.api.connect()?;
    Ok(is_late)
}

#[track_caller]
fn finish_starting(tui: Tui, frozen: bool) -> Result<Tui> {
    if frozen {
        tui.relaunch()?;
    }
    tui.within(BOOT_TIMEOUT).wait_ready()?;
    tui.wait_until_connected().or_error("the TUI did not finish starting")?;
    Ok(tui)
}
