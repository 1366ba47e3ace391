//! `result.json`, which is also a line of `--json`. Scripts read it: add keys, and change none.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::format::crash::Crash;
use crate::format::exit::UnaskedExit;
use crate::format::target::TargetInfo;
use crate::format::trace::{GeneralCheck, PlantedFault};
use crate::util::text::display_as_stored;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub schema: u32,
    pub probe: String,
    pub seed: u64,
    pub verdict: Verdict,
    /// Set exactly when the verdict is `fail`.
    pub failure: Option<Failure>,
    /// Set exactly when the verdict is `error`.
    pub error: Option<ErrorInfo>,
    /// In the order that the probe first stated them.
    pub facts: Map<String, Value>,
    /// Every declared point is here, with 0 if it was not reached.
    pub coverage: BTreeMap<String, u64>,
    /// The steps that ran, the final verification among them.
    pub steps: u32,
    pub target: TargetInfo,
    /// `namespaces` or `none`.
    pub isolation: String,
    pub duration_ms: u64,
    pub dir: PathBuf,
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// A sweep saw this failure, but could not confirm it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
    /// Set if the run has failed `no-crash`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crash: Option<Crash>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exits: Vec<UnaskedExit>,
    #[serde(flatten, with = "fault_keys")]
    pub faults: Vec<FaultResult>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Error,
}

display_as_stored!(Verdict);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub check: String,
    pub message: String,
    /// The same for every failure of one bug. [`super::RunFolder::open`] fills in one that is missing.
    #[serde(default)]
    pub signature: String,
    /// The only evidence is a wait that ran out, which a slow machine can cause too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
    /// The target was starved of CPU during that wait, so the failure says nothing about it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starved: bool,
}

impl Failure {
    /// Its signature without its check.
    pub fn cause(&self) -> &str {
        let rest = self.signature.strip_prefix(&self.check).unwrap_or(&self.signature);
        rest.strip_prefix(": ").unwrap_or(rest)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorInfo {
    pub message: String,
}

/// A planted fault, and what came of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FaultResult {
    #[serde(flatten)]
    pub planted: PlantedFault,
    /// If false, the run's verdict says nothing about this fault.
    pub fired: bool,
    /// The fault fired and the run failed, and a repeat did both again with the same signature.
    pub confirmed: bool,
}

/// Early releases stored a single fault under `fault`, and later ones repeated the first there.
mod fault_keys {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::FaultResult;

    pub fn serialize<S: Serializer>(faults: &[FaultResult], out: S) -> Result<S::Ok, S::Error> {
        out.collect_map((!faults.is_empty()).then_some(("faults", faults)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<FaultResult>, D::Error> {
        #[derive(Deserialize)]
        struct Stored {
            fault: Option<FaultResult>,
            faults: Option<Vec<FaultResult>>,
        }
        let Stored { fault, faults } = Stored::deserialize(input)?;
        Ok(faults.unwrap_or_else(|| Vec::from_iter(fault)))
    }
}

impl RunResult {
    /// Whether every planted fault took effect.
    pub fn faults_fired(&self) -> bool {
        self.faults.iter().all(|fault| fault.fired)
    }

    /// The planted faults in words, if there are any.
    pub fn faults_in_words(&self) -> Option<String> {
        let words: Vec<_> = self.faults.iter().map(|fault| fault.planted.to_string()).collect();
        (!words.is_empty()).then(|| words.join(", and "))
    }

    /// Whether this replay without a tracer rules the tracer out as the cause of `traced`'s crash.
    /// Only a tracer sees a child crash, or one whose handler waits, so no such replay can speak
    /// against those.
    pub fn confirms_crash(&self, traced: &Self) -> bool {
        let ends_alike = |crash: &Crash| self.exits.iter().any(|it| it.exit == crash.exit);
        self.check() == Some(&GeneralCheck::NoCrash.to_string())
            || traced
                .crash
                .as_ref()
                .is_some_and(|crash| crash.in_child || crash.awaits_input || ends_alike(crash))
    }

    /// Whether it ended in a pass, or in a failure that is the program's own.
    pub fn is_judged(&self) -> bool {
        self.verdict != Verdict::Error && !self.failure.as_ref().is_some_and(|it| it.starved)
    }

    /// The check that failed, if one did.
    pub fn check(&self) -> Option<&str> {
        self.failure.as_ref().map(|failure| failure.check.as_str())
    }

    pub fn signature(&self) -> Option<&str> {
        self.failure.as_ref().map(|failure| failure.signature.as_str())
    }

    /// Why the run did not pass.
    pub fn message(&self) -> Option<&str> {
        let failure = self.failure.as_ref().map(|failure| &failure.message);
        failure.or(self.error.as_ref().map(|error| &error.message)).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stored_fault_key_is_read_and_written_back_as_faults() {
        let fault = json!({"action": "drop-request", "method": "GET", "path": "/", "link": "tui",
            "phase": "boot", "occurrence": 1, "fired": true, "confirmed": false});
        for stored in [json!({"fault": fault}), json!({"fault": fault, "faults": [fault]})] {
            let faults = fault_keys::deserialize(stored).unwrap();
            let written = fault_keys::serialize(&faults, serde_json::value::Serializer).unwrap();
            assert_eq!(written, json!({"faults": [fault]}));
        }
    }
}
