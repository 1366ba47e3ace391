//! A page's events. A target can make millions, so each track keeps its first and its last ones,
//! and a flood on one track costs the others nothing.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use serde_json::Value;

use crate::format::timeline::Lane;
use crate::util::text::clip;

const MAX_TEXT_BYTES: usize = 1000;
const MAX_DETAIL_BYTES: usize = 3000;
/// Roughly how much of a page one track may fill. The end, near the failure, matters most.
const HEAD_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 512 << 10;

/// A lane of the page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Track {
    Mark,
    Step,
    Input,
    Fault,
    Request,
    Server,
    Model,
    Tool,
    Disk,
    Process,
    #[default]
    Log,
    Verdict,
}

impl From<Lane> for Track {
    fn from(lane: Lane) -> Self {
        match lane {
            Lane::Input => Self::Input,
            Lane::Fault => Self::Fault,
            Lane::Process => Self::Process,
            Lane::Server => Self::Server,
            Lane::Model => Self::Model,
            Lane::Tool => Self::Tool,
        }
    }
}

/// An event in words. `assets/page/types.d.ts` describes its JSON.
#[derive(Default, Serialize)]
pub struct Item {
    #[serde(skip)]
    order: usize,
    pub at: f64,
    lane: Track,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tui: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    /// When a request was answered or lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    bad: bool,
}

impl Item {
    pub fn new(at: f64, lane: Track, text: &str) -> Self {
        Self { at, lane, text: clip(text, MAX_TEXT_BYTES).into_owned(), ..Self::default() }
    }

    pub fn on(self, tui: &str) -> Self {
        Self { tui: Some(tui.to_owned()), ..self }
    }

    pub fn with(self, detail: &Value) -> Self {
        let detail = match detail {
            Value::Null => return self,
            Value::String(text) => clip(text, MAX_DETAIL_BYTES).into_owned(),
            other => clip(&format!("{other:#}"), MAX_DETAIL_BYTES).into_owned(),
        };
        Self { detail: Some(detail), ..self }
    }

    pub fn bad(self) -> Self {
        Self { bad: true, ..self }
    }

    pub fn answer(&mut self, at: f64, status: Option<u16>) {
        (self.until, self.status) = (Some(at), status);
        self.bad = status.is_none_or(|status| status >= 400);
    }

    fn bytes(&self) -> usize {
        const KEYS_AND_NUMBERS: usize = 100;
        KEYS_AND_NUMBERS + self.text.len() + self.detail.as_ref().map_or(0, String::len)
    }
}

#[derive(Default)]
struct HeadAndTail {
    head: Vec<Item>,
    head_bytes: usize,
    tail: VecDeque<Item>,
    tail_bytes: usize,
    left_out: usize,
}

/// Finds an item again, for as long as it is kept.
#[derive(Clone, Copy)]
pub struct Key(Track, usize);

#[derive(Default)]
pub struct Items {
    tracks: BTreeMap<Track, HeadAndTail>,
    count: usize,
}

impl Items {
    pub fn push(&mut self, mut item: Item) -> Key {
        self.count += 1;
        item.order = self.count;
        let key = Key(item.lane, item.order);
        let ends = self.tracks.entry(item.lane).or_default();
        if ends.head_bytes < HEAD_BYTES {
            ends.head_bytes += item.bytes();
            ends.head.push(item);
            return key;
        }
        ends.tail_bytes += item.bytes();
        ends.tail.push_back(item);
        while ends.tail_bytes > TAIL_BYTES
            && let Some(oldest) = ends.tail.pop_front()
        {
            ends.tail_bytes -= oldest.bytes();
            ends.left_out += 1;
        }
        key
    }

    pub fn find(&mut self, Key(track, order): Key) -> Option<&mut Item> {
        let ends = self.tracks.get_mut(&track)?;
        match ends.head.binary_search_by_key(&order, |item| item.order) {
            Ok(index) => ends.head.get_mut(index),
            Err(_) => {
                let index = ends.tail.binary_search_by_key(&order, |item| item.order).ok()?;
                ends.tail.get_mut(index)
            }
        }
    }

    /// The kept items in order, and how many each track lost.
    pub fn finish(self) -> (Vec<Item>, BTreeMap<Track, usize>) {
        let losses = self.tracks.iter().map(|(track, ends)| (*track, ends.left_out));
        let left_out = losses.filter(|(_, count)| *count > 0).collect();
        let kept =
            self.tracks.into_values().flat_map(|ends| ends.head.into_iter().chain(ends.tail));
        let mut items: Vec<Item> = kept.collect();
        items.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.order.cmp(&b.order)));
        (items, left_out)
    }
}
