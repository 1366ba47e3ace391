//! The stories and the listed cases of the shipped probes.

use probehost_sdk::{Gauntlet, Hunt, Step, json};

use crate::steps::{
    Answer, Compaction, Fault, Outage, Stage, Summary, Then, gauntlet, with_long_session_actions,
};

/// One step of each everyday kind.
pub fn story() -> Gauntlet {
    let answers = [Answer::Text, Answer::Command, Answer::Refused, Answer::Tool];
    let asks = answers.into_iter().fold(gauntlet(), ask);
    asks.then("interrupt", json!({"answer": Answer::Text.id(), "when": Stage::MidText.id()}))
        .then("check", json!({"then": Then::Resume.id()}))
}

/// A turn that makes the agent's files, one that changes them, and a turn on each side of a resume.
pub fn short_story() -> Gauntlet {
    let asks = [Answer::Text, Answer::Reasoning].into_iter().fold(gauntlet(), ask);
    asks.then("check", json!({"then": Then::Resume.id()}))
}

/// Lists an interrupt and a second prompt at each stage of each everyday turn, a kill at each stage of
/// two, and a few resizes. The model's faults are left to the sweep of [`story`].
pub fn with_disruptions(mut hunt: Hunt) -> Hunt {
    let plain = Step::new("ask", json!({"answer": Answer::Text.id()}));
    for answer in [Answer::Text, Answer::Command, Answer::Refused, Answer::Tool] {
        for stage in answer.stages().iter().copied() {
            let at = |action| Step::new(action, json!({"answer": answer.id(), "when": stage.id()}));
            if stage.takes_keys() {
                hunt = hunt.case(&[at("interrupt")]).case(&[at("queue")]);
            }
            if matches!(answer, Answer::Text | Answer::Command) {
                // There must be a conversation to resume.
                hunt = hunt.case(&[plain.clone(), at("kill")]);
            }
            if answer == Answer::Command
                && matches!(stage, Stage::MidText | Stage::Approval | Stage::Running)
            {
                hunt = hunt.case(&[at("resize")]);
            }
        }
    }
    let (answer, when) = (Answer::Tool.id(), Stage::Running.id());
    for fault in [Fault::McpCut, Fault::McpRestart].map(Fault::id) {
        let arguments = json!({"answer": answer, "when": when, "fault": fault});
        hunt = hunt.case(&[Step::new("fault", arguments)]);
    }
    hunt.ending(Step::new("check", json!({"then": Then::Resume.id()})))
}

/// The cases of `agent_history`. Each dozen begins with its compactions, so that they give up none of
/// the history that the other cases leave for the resume.
pub fn history_cases() -> Gauntlet {
    use Answer::*;
    let turn = |action, answer: Answer, stage: Stage| {
        (action, json!({"answer": answer.id(), "when": stage.id()}))
    };
    let disrupted = [
        ("kill", Parallel, Stage::Running),
        ("interrupt", Parallel, Stage::Running),
        ("interrupt", Reasoning, Stage::MidReasoning),
        ("interrupt", Reasoning, Stage::AfterReasoning),
        ("kill", Reasoning, Stage::AfterReasoning),
        ("interrupt", Parallel, Stage::MidArguments),
        ("queue", Parallel, Stage::Running),
    ];
    let failed = [
        (Fault::Cut, Reasoning, Stage::AfterReasoning),
        (Fault::Cut, Parallel, Stage::MidArguments),
        (Fault::EarlyEnd, Reasoning, Stage::MidReasoning),
        (Fault::Overflow, Parallel, Stage::Result),
    ];
    let fail = |(fault, answer, stage): (Fault, _, _)| {
        let (action, mut arguments) = turn("fault", answer, stage);
        arguments["fault"] = fault.id().into();
        (action, arguments)
    };
    let summaries =
        [Summary::Reasoning, Summary::Whole, Summary::CutShort, Summary::Error, Summary::Empty];
    let compact = |how: &Compaction| {
        summaries.map(|it| ("compact", json!({"how": how.id(), "summary": it.id()})))
    };
    let asked = [
        Parallel,
        EmojiOutput,
        UnknownTool,
        HugeOutput,
        EmptyArguments,
        BinaryOutput,
        NoId,
        LeavesChild,
        ReadsInput,
    ];
    let compactions = Vec::from_iter(Compaction::ALL.iter().flat_map(compact));
    let outages = Outage::ALL.iter().map(|it| ("outage", json!({"failure": it.id()})));
    let mut others = outages
        .chain(asked.map(|it| ("ask", json!({"answer": it.id()}))))
        .chain(disrupted.map(|(action, answer, stage)| turn(action, answer, stage)))
        .chain(failed.map(fail));
    let mut cases = Vec::new();
    for first in compactions.chunks(4) {
        cases.extend(first.iter().cloned().chain(others.by_ref().take(8)));
    }
    cases
        .into_iter()
        .chain(others)
        .fold(with_long_session_actions(gauntlet()), |story, (action, arguments)| {
            story.then(action, arguments)
        })
}

fn ask(story: Gauntlet, answer: Answer) -> Gauntlet {
    story.then("ask", json!({"answer": answer.id()}))
}
