//! The links of a run, and the messages that cross them.

use serde::{Deserialize, Serialize};

use crate::util::text::display_as_stored;

/// A way between two parts of a run, on which messages can be lost or late.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// The wires of all the TUIs that the probe does not keep from sweeps.
    #[default]
    #[serde(rename = "tui")]
    EveryTui,
    Model,
    Mcp,
    Disk,
    /// The wire of the TUI with this name.
    #[serde(untagged)]
    Tui(String),
}

/// What a fault hits, named so that it is the same in every run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Message {
    Request {
        method: String,
        /// `{id}` stands for what the target's `id_pattern` matches.
        path: String,
        /// A point inside the exchange: a [`Place`], or the kind of a stream's event. Without this,
        /// the request or the response as a whole.
        at: Option<String>,
    },
    Disk {
        call: DiskCall,
        /// In the workspace. `*` stands for a part of a name that differs from run to run.
        path: String,
    },
}

/// A point inside an exchange with the model or the MCP server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// Before a reply's first byte, or before an MCP call is taken.
    Start,
    MidText,
    MidArguments,
    AfterCall,
    /// While an MCP call runs.
    MidCall,
}

/// A kind of system call that changes a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DiskCall {
    /// For writing.
    Open,
    Write,
    Truncate,
    Sync,
    /// Its path is the new name, as a link's is.
    Rename,
    Link,
    Remove,
}

impl Link {
    pub fn is_a_wire(&self) -> bool {
        matches!(self, Self::EveryTui | Self::Tui(_))
    }

    /// The link of a request. The disk has none, so its name is then a TUI's.
    pub fn for_requests(self) -> Self {
        if self == Self::Disk { Self::Tui(self.to_string()) } else { self }
    }
}

impl From<&str> for Link {
    fn from(name: &str) -> Self {
        serde_json::from_value(name.into()).expect("any other name is a TUI's")
    }
}

impl Message {
    pub fn path(&self) -> &str {
        let (Self::Request { path, .. } | Self::Disk { path, .. }) = self;
        path
    }

    /// As in `POST /prompt` or `write project/notes.txt`.
    pub fn route(&self) -> String {
        match self {
            Self::Request { method, path, .. } => format!("{method} {path}"),
            Self::Disk { call, path } => format!("{call} {path}"),
        }
    }

    pub fn at(&self) -> Option<&str> {
        match self {
            Self::Request { at, .. } => at.as_deref(),
            Self::Disk { .. } => None,
        }
    }

    pub fn place(&self) -> Option<Place> {
        serde_json::from_value(self.at()?.into()).ok()
    }
}

display_as_stored!(Link, Place, DiskCall);
