//! Reads the picker from a frame. It is drawn over a page that has titles and spinners of its own,
//! in the tab strip under another rule, so only the dialog's cells below its filter are read.

use probehost_sdk::screen::{Frame, Locator, Region};
use probehost_sdk::{Error, Result};

/// Rows from the dialog's title down to its filter.
const FILTER_BELOW_TITLE: u16 = 2;
/// Columns from a row's marker to its title, which lines up with the dialog's.
const MARKER_BEFORE_TITLE: u16 = 2;

/// What the picker shows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PickerView {
    /// What has been typed, or the input's placeholder.
    pub filter: String,
    /// The rows under `Sessions`, from the top.
    pub rows: Vec<PickerRow>,
}

/// One session in the picker.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PickerRow {
    /// Its title.
    pub title: String,
    /// The character before the title, if any.
    pub marker: Option<char>,
}

impl PickerView {
    /// Gives `None` if the frame has no picker.
    pub fn parse(frame: &Frame) -> Option<Self> {
        let (top, left, right) = find_title(frame)?;
        let text = |row: u16, from: u16, to: u16| frame.text_in(&Region::new(row..=row, from..to));
        let filter_row = top + FILTER_BELOW_TITLE;
        let below_filter = (filter_row + 1..frame.rows()).map(|row| (row, text(row, left, right)));
        let mut list = below_filter.skip_while(|(_, line)| line.is_empty());
        let has_sessions = list.next().is_some_and(|(_, heading)| heading == "Sessions");
        let rows =
            list.take_while(|(_, line)| has_sessions && !line.is_empty()).map(|(row, line)| {
                let title = line.rsplit_once("  ").map_or(line.as_str(), |(title, _footer)| title);
                let marker =
                    text(row, left.saturating_sub(MARKER_BEFORE_TITLE), left).chars().next();
                PickerRow { title: title.trim_end().to_owned(), marker }
            });
        Some(Self { filter: text(filter_row, left, right), rows: rows.collect() })
    }

    /// Whether the row with this title has a spinner. A row that is missing, ambiguous or marked
    /// in an unknown way is an error, never "idle".
    #[track_caller]
    pub fn is_running(&self, title: &str) -> Result<bool> {
        let rows: Vec<_> = self.rows.iter().filter(|row| row.title == title).collect();
        let [row] = rows[..] else {
            let titles: Vec<_> = self.rows.iter().map(|row| &row.title).collect();
            let count = rows.len();
            return Err(Error::unjudged(format!(
                "the picker has {count} rows for {title}: {titles:?}"
            )));
        };
        match row.marker {
            Some('\u{2801}'..='\u{28ff}') => Ok(true),
            // An open tab, and the current item.
            None | Some('▪' | '●') => Ok(false),
            Some(other) => {
                Err(Error::unjudged(format!("{title} has `{other}` in its spinner's place")))
            }
        }
    }
}

/// The row of `Open … esc`, and the columns that it spans.
fn find_title(frame: &Frame) -> Option<(u16, u16, u16)> {
    frame.find_all(&Locator::text("Open  ")).into_iter().find_map(|open| {
        let rest = Region::new(open.row..=open.row, open.columns.end..);
        let close = frame.find(&Locator::text("esc").inside(rest))?;
        let between = Region::new(open.row..=open.row, open.columns.end..close.columns.start);
        frame.text_in(&between).is_empty().then_some((
            open.row,
            open.columns.start,
            close.columns.end,
        ))
    })
}
