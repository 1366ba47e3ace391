//! The stories of the shipped probes.

use probehost_sdk::{Gauntlet, json};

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

/// A turn to save, and then a turn on each side of a resume.
pub fn short_story() -> Gauntlet {
    ask(gauntlet(), Answer::Text).then("check", json!({"then": Then::Resume.id()}))
}

/// The cases of `agent_history`. A short hunt gets to only the first, so the kinds take turns.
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
    let kinds: [Vec<_>; 4] = [
        Compaction::ALL.iter().flat_map(compact).collect(),
        disrupted
            .map(|(action, answer, stage)| turn(action, answer, stage))
            .into_iter()
            .chain(failed.map(fail))
            .collect(),
        asked.map(|it| ("ask", json!({"answer": it.id()}))).into(),
        Outage::ALL.iter().map(|it| ("outage", json!({"failure": it.id()}))).collect(),
    ];
    let longest = kinds.iter().map(Vec::len).max().unwrap_or(0);
    let cases = (0..longest).flat_map(|index| kinds.iter().filter_map(move |kind| kind.get(index)));
    cases.fold(with_long_session_actions(gauntlet()), |story, (action, arguments)| {
        story.then(action, arguments.clone())
    })
}

fn ask(story: Gauntlet, answer: Answer) -> Gauntlet {
    story.then("ask", json!({"answer": answer.id()}))
}
