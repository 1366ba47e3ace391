//! The facts of several runs, lined up by name.

use std::collections::HashSet;

use crate::format::folder::{RunFolder, RunResult};

pub(super) struct FactTable {
    pub headings: Vec<String>,
    /// In the order that they were first stated.
    pub facts: Vec<Row>,
}

pub(super) struct Row {
    pub name: String,
    /// Each run's value as JSON, if it stated one.
    pub values: Vec<Option<String>>,
}

impl Row {
    pub fn differs(&self) -> bool {
        self.values.windows(2).any(|pair| pair[0] != pair[1])
    }
}

impl FactTable {
    pub fn of(runs: &[RunFolder]) -> Self {
        let results = || runs.iter().map(|run| &run.result);
        let seeds_differ = results().any(|result| result.seed != runs[0].result.seed);
        let heading = |result: &RunResult| {
            let label = result.label.iter().map(|label| format!("{label}: ")).collect::<String>();
            let seed = if seeds_differ { format!(", seed {}", result.seed) } else { String::new() };
            format!("{label}{} {}{seed}", result.target.name, result.target.version)
        };
        let mut seen = HashSet::new();
        let names = results().flat_map(|result| result.facts.keys());
        let row = |name: &String| Row {
            name: name.clone(),
            values: results().map(|result| Some(result.facts.get(name)?.to_string())).collect(),
        };
        Self {
            headings: results().map(heading).collect(),
            facts: names.filter(|name| seen.insert(*name)).map(row).collect(),
        }
    }
}
