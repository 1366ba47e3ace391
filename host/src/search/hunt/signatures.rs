//! Which signatures a hunt has dealt with.
//!
//! A known signature goes to every run of the search, which from then on only warns of it and goes on.
//! So an easy bug hides no other.

use std::collections::{BTreeMap, BTreeSet};

/// A failure that no replay brought back is tried again with other traces, which may do better.
const MOST_SIGHTINGS: u32 = 3;

#[derive(Default)]
pub struct Signatures(BTreeMap<String, SignatureState>);

#[derive(Default)]
struct SignatureState {
    is_known: bool,
    sightings: u32,
    was_starved: bool,
}

impl Signatures {
    /// Makes a signature known, and says whether it is the caller's to confirm.
    pub fn claim(&mut self, signature: &str) -> bool {
        let state = self.0.entry(signature.to_owned()).or_default();
        let is_new = !state.is_known;
        (state.is_known, state.sightings) = (true, state.sightings + u32::from(is_new));
        is_new
    }

    /// A wait that ran out for lack of CPU is worth one round of replays, but excuses nothing.
    pub fn claim_starved(&mut self, signature: &str) -> bool {
        let state = self.0.entry(signature.to_owned()).or_default();
        !std::mem::replace(&mut state.was_starved, true) && !state.is_known
    }

    /// Lets later runs fail with a signature again, unless it has had all its tries. Says whether they can.
    pub fn release(&mut self, signature: &str) -> bool {
        let state = self.0.entry(signature.to_owned()).or_default();
        state.is_known = state.sightings >= MOST_SIGHTINGS;
        !state.is_known
    }

    /// In how many different runs it has been claimed.
    pub fn sightings(&self, signature: &str) -> u32 {
        self.0.get(signature).map_or(0, |state| state.sightings)
    }

    pub fn known(&self) -> BTreeSet<String> {
        let known = self.0.iter().filter(|(_, state)| state.is_known);
        known.map(|(signature, _)| signature.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_run_claims_a_signature() {
        let mut signatures = Signatures::default();
        assert_eq!(["a", "a", "b"].map(|it| signatures.claim(it)), [true, false, true]);
        assert_eq!(Vec::from_iter(signatures.known()), ["a", "b"]);
    }

    #[test]
    fn a_signature_that_never_comes_back_gets_three_tries() {
        let mut signatures = Signatures::default();
        let claims = [(); 4].map(|()| {
            let is_new = signatures.claim("a");
            signatures.release("a");
            is_new
        });
        assert_eq!((claims, signatures.sightings("a")), ([true, true, true, false], 3));
    }
}
