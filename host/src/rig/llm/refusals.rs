//! The requests that the probe had not foreseen. What a program does after one is not its fault.

use std::time::Duration;

#[derive(Default)]
pub(super) struct Refusals {
    pub count: usize,
    latest: Option<Refusal>,
}

struct Refusal {
    why: String,
    /// When the next request came, which did have a route.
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

    /// Why a request was refused that came since `time`, or was the last before it.
    pub fn since(&self, time: Duration) -> Option<&str> {
        let Refusal { why, superseded } = self.latest.as_ref()?;
        superseded.is_none_or(|at| at >= time).then_some(why)
    }
}
