//! Turns a finished run into its pictures and its report.

use std::fs;

use anyhow::{Context, Result};

use super::history::{self, History};
use super::page;
use super::picture::Painter;
use crate::format::document;
use crate::format::folder::RunFolder;
use crate::screen::Frame;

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
