//! The code in the docs, made into source files.

use std::fs;

use crate::support;

/// What the reference's examples take to be in scope.
const RUST_SCOPE: &str = "#![allow(unused, clippy::all)]
    use std::time::Duration;
    use probehost_opencode::{OpenCode, Person, Subagent};
    use probehost_sdk::agent::Ability;
    use probehost_sdk::http::Request;
    use probehost_sdk::llm::{Route, Script};
    use probehost_sdk::network::{Conditions, Flow, Pattern, Trigger};
    use probehost_sdk::{screen::*, *};";
const TS_SCOPE: &str = r#"import type { Offer, Probe, Tui } from "@probehost/sdk";
    import { defineGauntlet, expectEqual, locate, milliseconds, seconds, shape, unmet } from "@probehost/sdk";
    import { offerTool, Person } from "@probehost/sdk/opencode";"#;

pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(support::source(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    let blocks = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    let blocks: Vec<_> = blocks.map(str::to_owned).collect();
    assert!(!blocks.is_empty(), "{page} has no {language} code");
    blocks
}

/// The guide's probe, followed by every example of the reference.
pub fn source(language: &str) -> String {
    let [guide] = <[String; 1]>::try_from(blocks("docs/writing.md", language)).unwrap();
    let examples = blocks("docs/sdk.md", language).into_iter().enumerate();
    if language == "rust" {
        let wrap = |(n, code)| {
            format!("fn e{n}(probe: &Probe, tui: &Tui) -> Result<()> {{ {code} Ok(()) }}\n")
        };
        format!(
            "{guide}mod reference {{ {RUST_SCOPE} {} }}",
            examples.map(wrap).collect::<String>()
        )
    } else {
        let wrap = |(n, code)| {
            format!("export function e{n}(probe: Probe, tui: Tui) {{ {{ {code} }} }}\n")
        };
        format!("{guide}{TS_SCOPE}{}", examples.map(wrap).collect::<String>())
    }
}
