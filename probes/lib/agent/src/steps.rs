//! The steps: as the host picks them, and as the probe reads them. A step's arguments are phrases, so
//! that a trace reads as a bug report.

use probehost_sdk::agent::{Ability, Agent};
use probehost_sdk::{Action, Error, Gauntlet, Offer, Result, Step, json};

/// Declares an enum, and the phrase for each of its values.
macro_rules! phrases {
    ($(#[$doc:meta])* $name:ident { $($value:ident = $phrase:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($value),* }

        impl $name {
            const ALL: &[Self] = &[$(Self::$value),*];

            fn phrase(self) -> &'static str {
                match self { $(Self::$value => $phrase),* }
            }

            fn phrases(values: &[Self]) -> Vec<&'static str> {
                values.iter().map(|value| value.phrase()).collect()
            }

            fn read(step: &Step, argument: &str) -> Result<Self> {
                let phrase: String = step.argument(argument)?;
                let found = Self::ALL.iter().copied().find(|value| value.phrase() == phrase);
                found.ok_or_else(|| Error::unjudged(format!("`{phrase}` is no `{argument}`")))
            }
        }
    };
}

phrases! {
    /// How the model answers a prompt.
    Answer {
        Text = "text",
        Command = "a shell command that is allowed",
        Refused = "a shell command that is refused",
        Tool = "a call of an MCP tool",
    }
}

phrases! {
    Stage {
        Start = "before the reply's first byte",
        MidText = "in the middle of the reply's text",
        MidArguments = "inside the call's arguments",
        AfterCall = "after the whole call, before its stream ends",
        Approval = "while the agent asks for approval",
        Running = "while the tool runs",
        Result = "when the tool's result reaches the model",
    }
}

phrases! {
    Fault {
        Cut = "the model's connection is cut",
        EarlyEnd = "the model's stream ends with no finish reason",
        StreamError = "the model sends an error event",
        RateLimit = "the model answers 429",
        Server = "the model answers 500",
        Overflow = "the model says that the context is too long",
        McpCut = "the MCP server's connections are cut",
        McpRestart = "the MCP server restarts",
    }
}

phrases! {
    Then {
        Nothing = "wait for its reply",
        Resume = "exit, resume the conversation, and send another",
    }
}

/// What disturbs a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upset {
    Interrupt,
    Queue,
    Resize,
    Kill,
    Fault(Fault),
}

#[derive(Clone, Copy, Debug)]
pub enum Move {
    Turn(Answer, Option<(Stage, Upset)>),
    Check(Then),
}

impl Move {
    pub fn of(step: &Step) -> Result<Self> {
        let upset = match step.action() {
            "check" => return Then::read(step, "then").map(Self::Check),
            "ask" => return Ok(Self::Turn(Answer::read(step, "answer")?, None)),
            "interrupt" => Upset::Interrupt,
            "queue" => Upset::Queue,
            "resize" => Upset::Resize,
            "kill" => Upset::Kill,
            _ => Upset::Fault(Fault::read(step, "fault")?),
        };
        Ok(Self::Turn(Answer::read(step, "answer")?, Some((Stage::read(step, "when")?, upset))))
    }

    /// Each step of the story has its own, so that a planted fault keeps its place when others go.
    pub fn phase(self) -> &'static str {
        match self {
            Self::Turn(_, Some((_, Upset::Interrupt))) => "interrupt",
            Self::Turn(_, Some((_, Upset::Queue))) => "queue",
            Self::Turn(_, Some((_, Upset::Resize))) => "resize",
            Self::Turn(_, Some((_, Upset::Kill))) => "kill",
            Self::Turn(_, Some((_, Upset::Fault(_)))) => "fault",
            Self::Turn(Answer::Text, None) => "prompt",
            Self::Turn(Answer::Command, None) => "command",
            Self::Turn(Answer::Refused, None) => "refusal",
            Self::Turn(Answer::Tool, None) => "mcp",
            Self::Check(_) => "check",
        }
    }

    /// Whether there is surely something to resume after it.
    pub fn begins_a_conversation(self) -> bool {
        matches!(
            self,
            Self::Turn(Answer::Text | Answer::Command | Answer::Tool, None) | Self::Check(_)
        )
    }
}

pub fn gauntlet() -> Gauntlet {
    let turn = |name, words: &str| {
        Action::new(name, &format!("send a prompt that the model answers with {{answer}}{words}"))
            .choice("answer", Answer::phrases(Answer::ALL))
    };
    let upset = |name, words: &str| {
        turn(name, &format!("; {{when}}, {words}"))
            .choice("when", Stage::phrases(Stage::ALL))
            .optional()
    };
    let actions = [
        turn("ask", "").weight(3),
        upset("interrupt", "interrupt the turn").weight(6),
        upset("queue", "send a second prompt").weight(4),
        upset("resize", "make the window small, and large again"),
        upset("kill", "kill the agent with SIGKILL, and resume").weight(4),
        upset("fault", "{fault}").choice("fault", Fault::phrases(Fault::ALL)).weight(4),
        Action::new("check", "send a plain prompt, and {then}")
            .choice("then", Then::phrases(Then::ALL)),
    ];
    actions.into_iter().fold(Gauntlet::new(6), Gauntlet::action).last("check")
}

/// One of each everyday act.
pub fn story() -> Gauntlet {
    let asks = Answer::ALL
        .iter()
        .fold(gauntlet(), |story, answer| story.then("ask", json!({"answer": answer.phrase()})));
    asks.then(
        "interrupt",
        json!({"answer": Answer::Text.phrase(), "when": Stage::MidText.phrase()}),
    )
    .then("check", json!({"then": Then::Resume.phrase()}))
}

pub struct Abilities {
    pub shell: bool,
    pub approval: bool,
    pub mcp: bool,
    pub interrupt: bool,
    pub exit: bool,
    pub resume: bool,
}

impl Abilities {
    pub fn of(agent: &Agent) -> Result<Self> {
        Ok(Self {
            shell: agent.offers(Ability::Shell)?,
            approval: agent.offers(Ability::Approval)?,
            mcp: agent.offers(Ability::Mcp)?,
            interrupt: agent.offers(Ability::Interrupt)?,
            exit: agent.offers(Ability::Exit)?,
            resume: agent.offers(Ability::Resume)?,
        })
    }

    /// The stages that a turn with this answer goes through. It has none if the agent cannot have it.
    fn stages(&self, answer: Answer) -> Vec<Stage> {
        let has = |stage: &Stage| match (answer, stage) {
            (Answer::Text, _) => matches!(stage, Stage::Start | Stage::MidText),
            (Answer::Command, _) => self.shell && (self.approval || *stage != Stage::Approval),
            (Answer::Refused, _) => {
                self.shell && self.approval && matches!(stage, Stage::AfterCall | Stage::Approval)
            }
            (Answer::Tool, _) => {
                self.mcp && matches!(stage, Stage::AfterCall | Stage::Running | Stage::Result)
            }
        };
        Stage::ALL.iter().copied().filter(has).collect()
    }
}

pub fn offers(abilities: &Abilities, has_a_conversation: bool) -> Vec<Offer> {
    use Fault::*;
    let thens = if abilities.exit && abilities.resume { Then::ALL } else { &[Then::Nothing] };
    let mut offers = vec![Offer::new("check").with("then", Then::phrases(thens))];
    for &answer in Answer::ALL {
        let turn = |action| Offer::new(action).with("answer", [answer.phrase()]);
        let stages = abilities.stages(answer);
        offers.extend((!stages.is_empty()).then(|| turn("ask")));
        for stage in stages {
            let at = |action| turn(action).with("when", [stage.phrase()]);
            // Any key at a question would answer it.
            let takes_keys = stage != Stage::Approval;
            offers.push(at("resize"));
            offers.extend(takes_keys.then(|| at("queue")));
            offers.extend((takes_keys && abilities.interrupt).then(|| at("interrupt")));
            offers.extend((abilities.resume && has_a_conversation).then(|| at("kill")));
            let faults: &[_] = match stage {
                Stage::Start | Stage::Result => {
                    &[Cut, EarlyEnd, StreamError, RateLimit, Server, Overflow]
                }
                Stage::MidText | Stage::MidArguments | Stage::AfterCall => {
                    &[Cut, EarlyEnd, StreamError]
                }
                Stage::Running if answer == Answer::Tool => &[McpCut, McpRestart],
                Stage::Running | Stage::Approval => &[],
            };
            offers.push(at("fault").with("fault", Fault::phrases(faults)));
        }
    }
    offers
}
