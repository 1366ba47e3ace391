//! `report.html`: what was found and how to see it again, then the screen beside the timeline.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};
use serde::Serialize;

use super::conversation::Conversation;
use super::frames::FrameSequence;
use super::html::{
    MAX_VALUE_BYTES, PLAYER, asset, badge, both_screens, copy_button, data, document, link,
    outcome, seconds,
};
use crate::format::folder::{RunFolder, Verdict};
use crate::report::history::{History, Item, Track, headline};
use crate::util::text::clip;

/// The most rows of one table or list. The run folder has the rest.
const MAX_ROWS: usize = 200;

/// What the scripts know of a run. `assets/page/types.d.ts` describes its JSON.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RunData<'a> {
    sequences: Vec<FrameSequence>,
    events: &'a [Item],
    left_out: &'a BTreeMap<Track, usize>,
    verdict_at: f64,
    opens_on: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation: Option<Conversation>,
}

impl<'a> RunData<'a> {
    pub fn of(run: &RunFolder, history: &'a History) -> Self {
        Self {
            sequences: FrameSequence::all(run, history),
            events: &history.items,
            left_out: &history.left_out,
            verdict_at: history.verdict_ms,
            opens_on: history.judged_tui(run).unwrap_or(0),
            conversation: None,
        }
    }
}

pub fn report(run: &RunFolder, history: &History, hunt_page: Option<&Path>) -> Result<String> {
    let (result, conversation) = (&run.result, Conversation::of(run));
    let body = html! {
        @if let Some(page) = hunt_page { (way_back(run, page)) }
        (heading(run, history))
        @for compared in run.snapshots.iter().filter(|it| it.differs()).take(MAX_ROWS) { (both_screens(compared)) }
        div.cards {
            @if !result.facts.is_empty() {
                section.card #facts { h2 { "Facts" } (pairs(&result.facts)) }
            }
            section.card.wide {
                h2 { "Run it again" }
                div.command {
                    code #again { (run.manifest.again) }
                    (copy_button("Copy"))
                }
            }
        }
        noscript { p.notice { "The player and the timeline need JavaScript." } }
        div.stage {
            section.card #player aria-label="Terminal" {}
            section.card #events aria-label="Events" {}
            section.card #lanes aria-label="Timeline" {}
        }
        @if !conversation.calls.is_empty() { section.card #conversation aria-label="Conversation" {} }
        (appendix(run, history))
        (data(&RunData { conversation: Some(conversation), ..RunData::of(run, history) })?)
    };
    let title = format!("{} · {} seed {}", headline(result), result.probe, result.seed);
    let styles = [asset!("player.css"), asset!("timeline.css"), asset!("conversation.css")];
    let own = [
        asset!("copy.js"),
        asset!("lanes.js"),
        asset!("events.js"),
        asset!("conversation.js"),
        asset!("report.js"),
    ];
    Ok(document(&title, &styles, &[&PLAYER[..], &own].concat(), body))
}

/// The hunt's page has an anchor with the name of each run folder that it shows.
fn way_back(run: &RunFolder, page: &Path) -> Markup {
    let anchor = run.dir.file_name().unwrap_or_default().display().to_string();
    html! { nav { a href={ (link(page, &run.dir.join(RunFolder::REPORT))) "#" (anchor) } { "← Back to the hunt" } } }
}

fn heading(run: &RunFolder, history: &History) -> Markup {
    let result = &run.result;
    html! {
        header {
            h1 {
                (badge(result.verdict)) " " (result.probe)
                @if let Some(label) = &result.label { " " span.label { (label) } }
            }
            ul.meta {
                li { b { (result.target.name) " " (result.target.version) } }
                li { "seed " b { (result.seed) } }
                @if result.steps > 0 { li { "steps " b { (result.steps) } } }
                li { b { (seconds(result.duration_ms)) } }
                li { "isolation " b { (result.isolation) } }
            }
            p.summary { (run.manifest.summary) }
        }
        (outcome(result))
        @if result.verdict != Verdict::Pass && let Some((at, place)) = history.last_place() {
            p #failing-step class={ "outcome " (result.verdict) } {
                @if result.verdict == Verdict::Fail { "It failed in " } @else { "It ended in " }
                a href={ "#t=" (at) } { (clip(&place, MAX_VALUE_BYTES)) }
            }
        }
        @for (index, fault) in result.faults.iter().enumerate() {
            p.notice {
                "Planted fault: " code { (fault.planted) } ". "
                @if let Some(at) = history.fired.get(&index) {
                    "That is, " (fault.planted.in_plain_words()) ". "
                    a href={ "#t=" (at) "&lane=fault" } { "It fired at " (seconds(*at as u64)) } "."
                }
                @else if fault.fired { "It fired." }
                @else { b { "It never fired" } ", so the verdict says nothing about it." }
            }
        }
        @for warning in result.warnings.iter().take(MAX_ROWS) {
            p.notice { (clip(warning, MAX_VALUE_BYTES)) }
        }
    }
}

fn appendix(run: &RunFolder, history: &History) -> Markup {
    html! {
        div.cards {
            @if !history.screenshots.is_empty() {
                section.card {
                    h2 { "Screenshots" }
                    table.pairs {
                        @for shot in history.screenshots.iter().rev().take(MAX_ROWS).rev() {
                            tr {
                                th { a href=(shot.file) { (shot.file) } }
                                td { (shot.tui) " at " (seconds(shot.at_ms as u64)) }
                            }
                        }
                    }
                }
            }
            @if !run.trace.parameters.is_empty() {
                section.card { h2 { "Parameters" } (pairs(&run.trace.parameters)) }
            }
            @if !run.result.coverage.is_empty() {
                section.card { h2 { "Coverage" } (pairs(&run.result.coverage)) }
            }
            @if !run.attachments.is_empty() {
                section.card.wide {
                    h2 { "Attachments" }
                    @for (name, value) in run.attachments.iter().take(MAX_ROWS) {
                        details {
                            summary { (name) }
                            pre { (clip(&format!("{value:#}"), MAX_VALUE_BYTES)) }
                        }
                    }
                }
            }
        }
        footer {
            "probehost " (run.manifest.probehost) " · probe sha256 " (run.manifest.probe_sha256)
        }
    }
}

fn pairs<'a, T: ToString + 'a>(pairs: impl IntoIterator<Item = (&'a String, &'a T)>) -> Markup {
    let mut pairs = pairs.into_iter();
    html! {
        table.pairs {
            @for (name, value) in pairs.by_ref().take(MAX_ROWS) {
                tr { th { (name) } td { code { (clip(&value.to_string(), MAX_VALUE_BYTES)) } } }
            }
        }
        @let more = pairs.count();
        @if more > 0 { p.muted { (more) " more are in the run folder." } }
    }
}
