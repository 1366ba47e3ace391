//! Turns a finished run into its pictures and its report.

use std::fs;
use std::path::Path;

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
    write_files(run, None)
}

/// The same for a run that stays in a hunt's folder, with a link to the hunt's page.
pub fn render_in_hunt(run: &RunFolder, page: &Path) -> Result<()> {
    write_files(run, Some(page))
}

fn write_files(run: &RunFolder, hunt_page: Option<&Path>) -> Result<()> {
    let mut painter = Painter::default();
    let history = History::read_with(run, |file, frame| {
        let folder = run.dir.join(history::SCREENSHOTS);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        document::write_whole(&run.dir.join(file), &painter.screenshot(frame)?)
    })?;
    let report = page::report(run, &history, hunt_page)?;
    document::write_whole(&run.dir.join(RunFolder::REPORT), report.as_bytes())
}
