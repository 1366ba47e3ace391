//! Everything that people look at, rendered from run folders and nothing else.

pub mod compare;
mod export;
mod folder;
mod grid;
mod junit;
mod page;
mod picture;
mod playback;
mod result;
mod story;
mod summary;

use std::fs;

use anyhow::{Context, Result};

pub use export::export;
pub use folder::{Manifest, Origin, RunFolder};
pub use grid::{Cell, Grid, GridRow};
pub use junit::write_junit;
pub use page::write_summary_page;
pub use playback::Playback;
pub use result::{ErrorInfo, Failure, FaultResult, RunResult, TargetInfo, Verdict};
pub use summary::{Group, Repeat, Summary};

use crate::document;
use picture::Painter;
use story::Story;

/// Writes a run's screenshots and its `report.html`.
pub fn render(run: &RunFolder) -> Result<()> {
    let mut painter = Painter::default();
    let story = Story::read_with(run, |file, frame| {
        let folder = run.dir.join(story::SCREENSHOTS);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        document::write_whole(&run.dir.join(file), &painter.screenshot(frame)?)
    })?;
    let report = page::report(run, &story)?;
    document::write_whole(&run.dir.join(RunFolder::REPORT), report.as_bytes())
}
