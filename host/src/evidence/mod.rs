//! Everything that people look at, rendered from run folders and nothing else.

pub mod compare;
mod export;
mod facts;
pub mod findings;
mod history;
mod junit;
mod page;
mod picture;
mod summary;
mod sweep_table;

use std::fs;

use anyhow::{Context, Result};

pub use export::export;
pub use junit::{write_hunt_junit, write_junit};
pub use page::{write_hunt_page, write_summary_page};
pub use summary::{Group, Repeat, Summary};
pub use sweep_table::{Cell, Grid, SweepRow, SweepTable};

use crate::format::document;
use crate::format::folder::RunFolder;
use crate::screen::Frame;
use history::History;
use picture::Painter;

/// A screen as a PNG.
pub fn picture(frame: &Frame) -> Result<Vec<u8>> {
    Painter::default().screenshot(frame)
}

/// Writes a run's screenshots and its `report.html`.
pub fn render(run: &RunFolder) -> Result<()> {
    let mut painter = Painter::default();
    let history = History::read_with(run, |file, frame| {
        let folder = run.dir.join(history::SCREENSHOTS);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        document::write_whole(&run.dir.join(file), &painter.screenshot(frame)?)
    })?;
    let report = page::report(run, &history)?;
    document::write_whole(&run.dir.join(RunFolder::REPORT), report.as_bytes())
}
