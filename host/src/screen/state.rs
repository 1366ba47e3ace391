//! What a program tells its terminal besides the cells. All of it is bounded.

use std::collections::VecDeque;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::Serialize;
use vt100::{MouseProtocolEncoding, MouseProtocolMode};

use crate::util::bounded::push_bounded;
use crate::util::text::clip;

pub const MAX_CLIPBOARD_WRITES: usize = 32;
pub const MAX_LINKS: usize = 256;
const MAX_SAVED_TITLES: usize = 10;
/// Bytes in a title, a link's address or a link's text.
const MAX_TEXT: usize = 4096;

/// The document that `terminal.read-state` returns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct State {
    pub title: String,
    pub alternate_screen: bool,
    pub bells: u64,
    /// The latest writes, oldest first.
    pub clipboard: VecDeque<String>,
    /// The latest links, each once, in the order in which they were first drawn.
    pub links: VecDeque<Link>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Link {
    pub uri: String,
    pub text: String,
}

/// How a program has asked for its input to be encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputModes {
    pub application_cursor: bool,
    pub bracketed_paste: bool,
    pub focus_events: bool,
    /// The level of xterm's `modifyOtherKeys`. From 1, keys such as Shift-Enter have a code.
    pub other_keys: u8,
    /// Those of Kitty's keyboard protocol.
    pub keyboard_flags: u8,
    pub mouse: MouseProtocolMode,
    pub mouse_encoding: MouseProtocolEncoding,
}

/// What a program may change, and should change back before a shell has the terminal again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Settings {
    pub alternate_screen: bool,
    pub cursor_visible: bool,
    pub mouse: bool,
    pub bracketed_paste: bool,
    pub focus_events: bool,
    pub keyboard_flags: u8,
    pub modify_other_keys: u8,
    pub application_cursor: bool,
    pub autowrap: bool,
    pub insert: bool,
    pub margins: bool,
}

/// Keeps the [`State`] up to date.
#[derive(Default)]
pub struct StateTracker {
    /// Shared, so that holding it for a synchronized update copies nothing.
    state: Arc<State>,
    saved_titles: VecDeque<String>,
    open_link: Option<Link>,
}

impl StateTracker {
    pub fn state(&self) -> Arc<State> {
        Arc::clone(&self.state)
    }

    fn edit(&mut self) -> &mut State {
        Arc::make_mut(&mut self.state)
    }

    pub fn ring_bell(&mut self) {
        self.edit().bells += 1;
    }

    pub fn set_alternate_screen(&mut self, active: bool) {
        self.edit().alternate_screen = active;
    }

    pub fn set_title(&mut self, title: &str) {
        self.edit().title = clip(title, MAX_TEXT).into_owned();
    }

    pub fn save_title(&mut self) {
        push_bounded(&mut self.saved_titles, self.state.title.clone(), MAX_SAVED_TITLES);
    }

    pub fn restore_title(&mut self) {
        if let Some(title) = self.saved_titles.pop_back() {
            self.edit().title = title;
        }
    }

    /// Anything but base64, such as the `?` that asks to read the clipboard, is ignored.
    pub fn copy(&mut self, base64: &str) {
        if let Ok(bytes) = STANDARD_NO_PAD.decode(base64.trim_end_matches('=')) {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            push_bounded(&mut self.edit().clipboard, text, MAX_CLIPBOARD_WRITES);
        }
    }

    /// Ends the open link, and starts another unless `uri` is empty.
    pub fn link_to(&mut self, uri: &str) {
        let is_new = |link: &Link| !link.text.is_empty() && !self.state.links.contains(link);
        if let Some(link) = self.open_link.take().filter(is_new) {
            push_bounded(&mut self.edit().links, link, MAX_LINKS);
        }
        self.open_link = (!uri.is_empty())
            .then(|| Link { uri: clip(uri, MAX_TEXT).into_owned(), text: String::new() });
    }

    pub fn is_in_link(&self) -> bool {
        self.open_link.is_some()
    }

    pub fn printed(&mut self, c: char) {
        if let Some(link) = self.open_link.as_mut().filter(|link| link.text.len() < MAX_TEXT) {
            link.text.push(c);
        }
    }
}
