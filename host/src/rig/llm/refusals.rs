//! The requests that matched no route. A program cannot be blamed for what it does after one.

use std::time::Duration;

#[derive(Default)]
pub(super) struct Refusals {
    pub count: usize,
    latest: Option<Refusal>,
}

struct Refusal {
    why: String,
    /// When the next request that did match a route arrived.
    superseded: Option<Duration>,
}

impl Refusals {
    pub fn refused(&mut self, why: &str) {
        self.latest = Some(Refusal { why: why.to_owned(), superseded: None });
    }

    pub fn served(&mut self, at: Duration) {
        if let Some(refusal) = &mut self.latest {
            refusal.superseded.get_or_insert(at);
        }
    }

    /// The reason for the latest refusal, unless a request was served between it and `time`.
    pub fn since(&self, time: Duration) -> Option<&str> {
        let Refusal { why, superseded } = self.latest.as_ref()?;
        superseded.is_none_or(|at| at >= time).then_some(why)
    }
}
