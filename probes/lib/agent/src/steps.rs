//! The steps: as the host picks them, and as the probe reads them.

use probehost_sdk::agent::{Ability, Agent};
use probehost_sdk::{Action, Error, Gauntlet, Offer, Result, Step};

use crate::renamed;

/// Declares the choices of one argument: an enum, with an id and a phrase for each value. Traces hold
/// the ids, so those must not change. Reports show the phrases.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident in $argument:literal {
        $($value:ident = $id:literal: $phrase:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($value),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$value),*];

            pub fn id(self) -> &'static str {
                match self { $(Self::$value => $id),* }
            }

            fn add_to(action: Action) -> Action {
                renamed::declare(action.choice_in_words($argument, &[$(($id, $phrase)),*]), $argument)
            }

            fn read(step: &Step) -> Result<Self> {
                let id: String = step.argument($argument)?;
                let found = Self::ALL.iter().copied().find(|value| value.id() == id);
                found.ok_or_else(|| Error::unjudged(format!("`{id}` is no `{}`", $argument)))
            }
        }
    };
}

choices! {
    /// How the model answers a prompt.
    Answer in "answer" {
        Text = "text": "text",
        Command = "command": "a shell command that is allowed",
        Refused = "refused-command": "a shell command that is refused",
        Tool = "mcp-call": "a call of an MCP tool",
        Reasoning = "reasoning": "reasoning and text",
        Parallel = "parallel": "reasoning and two shell commands",
        NoId = "no-id": "a call that has no id",
        EmptyArguments = "empty-arguments": "a call whose arguments are empty",
        UnknownTool = "unknown-tool": "a call of a tool that does not exist",
        HugeOutput = "huge-output": "a command that prints 5 MB",
        BinaryOutput = "binary-output": "a command that prints binary data",
        EmojiOutput = "emoji-output": "a command that prints a long line of emoji",
        ReadsInput = "reads-input": "a command that reads its input",
        LeavesChild = "leaves-child": "a command that leaves a child behind",
    }
}

choices! {
    /// The point in a turn at which it is disrupted.
    Stage in "when" {
        Start = "start": "before the reply's first byte",
        MidReasoning = "mid-reasoning": "in the middle of the reasoning",
        AfterReasoning = "after-reasoning": "between the reasoning and the text",
        MidText = "mid-text": "in the middle of the reply's text",
        MidArguments = "mid-arguments": "inside the call's arguments",
        AfterCall = "after-call": "after the whole call, before its stream ends",
        Approval = "approval": "while the agent asks for approval",
        Running = "running": "while the tool runs",
        Result = "result": "when the tool's result reaches the model",
    }
}

choices! {
    Fault in "fault" {
        Cut = "cut": "the model's connection is cut",
        EarlyEnd = "early-end": "the model's stream ends with no finish reason",
        StreamError = "stream-error": "the model sends an error event",
        RateLimit = "status-429": "the model answers 429",
        Server = "status-500": "the model answers 500",
        Overflow = "context-overflow": "the model says that the context is too long",
        McpCut = "mcp-cut": "the MCP server's connections are cut",
        McpRestart = "mcp-restart": "the MCP server restarts",
    }
}

choices! {
    /// What follows the plain prompt that ends a run.
    Then in "then" {
        Nothing = "wait": "wait for its reply",
        Resume = "resume": "exit, resume the conversation, and send another",
    }
}

choices! {
    Compaction in "how" {
        Asked = "asked": "after a few turns, ask it to compact",
        Automatic = "automatic": "after a few turns, the model reports a context that is nearly full",
    }
}

choices! {
    Summary in "summary" {
        Whole = "whole": "whole",
        Empty = "empty": "empty",
        Reasoning = "reasoning": "only reasoning",
        CutShort = "cut-short": "cut short by its limit of tokens",
        Error = "error": "an error",
    }
}

choices! {
    /// A failure that every request meets for a while.
    Outage in "failure" {
        Empty = "empty": "every reply is empty",
        Overflow = "context-overflow": "the model says that the context is too long",
        Server = "status-500": "the model answers 500",
        Cut = "cut": "every connection to the model is cut",
    }
}

impl Answer {
    /// How many of its calls have a marker, and so can be followed.
    pub fn jobs(self) -> usize {
        match self {
            Self::Parallel => 2,
            Self::Command | Self::Refused | Self::Tool => 1,
            _ => 0,
        }
    }

    pub fn has_call(self) -> bool {
        !matches!(self, Self::Text | Self::Reasoning)
    }

    /// The stages at which a turn with this answer is disrupted.
    pub fn stages(self) -> &'static [Stage] {
        use Stage::*;
        match self {
            Self::Text => &[Start, MidText],
            Self::Reasoning => &[MidReasoning, AfterReasoning, MidText],
            Self::Command => &[Start, MidText, MidArguments, AfterCall, Approval, Running, Result],
            Self::Parallel => &[AfterReasoning, MidArguments, AfterCall, Approval, Running, Result],
            Self::Refused => &[AfterCall, Approval],
            Self::Tool => &[AfterCall, Running, Result],
            _ => &[],
        }
    }

    /// Whether its call is malformed, or its command awkward.
    pub fn is_odd(self) -> bool {
        self.has_call() && self.jobs() == 0
    }
}

impl Stage {
    /// Any key at a question would answer it.
    pub fn takes_keys(self) -> bool {
        self != Self::Approval
    }
}

/// What disturbs a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disruption {
    Interrupt,
    Queue,
    Resize,
    Kill,
    Fault(Fault),
}

#[derive(Clone, Copy, Debug)]
pub enum AgentStep {
    Turn(Answer, Option<(Stage, Disruption)>),
    Compact(Compaction, Summary),
    Outage(Outage),
    Check(Then),
}

impl AgentStep {
    pub fn of(step: &Step) -> Result<Self> {
        let disruption = match step.action() {
            "check" => return Then::read(step).map(Self::Check),
            "ask" => return Ok(Self::Turn(Answer::read(step)?, None)),
            "compact" => return Ok(Self::Compact(Compaction::read(step)?, Summary::read(step)?)),
            "outage" => return Outage::read(step).map(Self::Outage),
            "interrupt" => Disruption::Interrupt,
            "queue" => Disruption::Queue,
            "resize" => Disruption::Resize,
            "kill" => Disruption::Kill,
            _ => Disruption::Fault(Fault::read(step)?),
        };
        Ok(Self::Turn(Answer::read(step)?, Some((Stage::read(step)?, disruption))))
    }

    /// Each step of the story has its own phase, so a planted fault stays in its step when shrinking
    /// deletes others.
    pub fn phase(self) -> &'static str {
        match self {
            Self::Turn(_, Some((_, Disruption::Interrupt))) => "interrupt",
            Self::Turn(_, Some((_, Disruption::Queue))) => "queue",
            Self::Turn(_, Some((_, Disruption::Resize))) => "resize",
            Self::Turn(_, Some((_, Disruption::Kill))) => "kill",
            Self::Turn(_, Some((_, Disruption::Fault(_)))) => "fault",
            Self::Turn(Answer::Text, None) => "prompt",
            Self::Turn(Answer::Command, None) => "command",
            Self::Turn(Answer::Refused, None) => "refusal",
            Self::Turn(Answer::Tool, None) => "mcp",
            Self::Turn(answer, None) => answer.id(),
            Self::Compact(..) => "compact",
            Self::Outage(_) => "outage",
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
        let words = format!("send a prompt that the model answers with {{answer}}{words}");
        Answer::add_to(Action::new(name, &words))
    };
    let disruption = |name, words: &str, trigger: &str| {
        let action =
            turn(name, &format!("; {{when}}, {words}")).trigger(&format!("{trigger} {{when}}"));
        Stage::add_to(action).optional().fallback("ask")
    };
    let actions = [
        turn("ask", "").trigger("the model answers with {answer}").weight(3),
        disruption("interrupt", "interrupt the turn", "it is interrupted").weight(6),
        disruption("queue", "send a second prompt", "it gets a second prompt").weight(4),
        disruption("resize", "make the window small, and large again", "it is resized"),
        disruption("kill", "kill the agent with SIGKILL, and resume", "it is killed").weight(4),
        Fault::add_to(disruption("fault", "{fault}", "{fault}")).weight(4),
        Then::add_to(Action::new("check", "send a plain prompt, and {then}")),
    ];
    actions.into_iter().fold(Gauntlet::new(6), Gauntlet::action).last("check")
}

/// Adds the actions that only `agent_history` has.
pub fn with_long_session_actions(gauntlet: Gauntlet) -> Gauntlet {
    let compact = Action::new("compact", "{how}; the model's summary is {summary}").fixed();
    let outage = Action::new("outage", "send a prompt, and until the agent backs off, {failure}");
    let (compact, outage) =
        (compact.trigger("the model's summary is {summary}"), outage.trigger("{failure}"));
    gauntlet.action(Summary::add_to(Compaction::add_to(compact))).action(Outage::add_to(outage))
}

/// Which kind of probe is running.
#[derive(Clone, Copy, PartialEq)]
pub enum Session {
    /// It plays whole turns.
    Everyday,
    /// It scripts each call itself, many in one turn.
    Calls,
    /// It compacts, and checks the prefix of requests. It has no MCP tool, whose arrival would change that.
    Long,
}

pub struct Abilities {
    pub session: Session,
    pub compact: bool,
    pub shell: bool,
    pub approval: bool,
    pub mcp: bool,
    pub interrupt: bool,
    pub exit: bool,
    pub resume: bool,
}

impl Abilities {
    pub fn of(agent: &Agent, session: Session) -> Result<Self> {
        Ok(Self {
            session,
            compact: session == Session::Long && agent.offers(Ability::Compact)?,
            shell: agent.offers(Ability::Shell)?,
            approval: agent.offers(Ability::Approval)?,
            mcp: session == Session::Everyday && agent.offers(Ability::Mcp)?,
            interrupt: agent.offers(Ability::Interrupt)?,
            exit: agent.offers(Ability::Exit)?,
            resume: agent.offers(Ability::Resume)?,
        })
    }

    /// The stages that a turn with this answer goes through. There are none if the agent lacks an
    /// ability that the answer needs.
    fn stages(&self, answer: Answer) -> Vec<Stage> {
        let is_possible = match answer {
            Answer::Command | Answer::Parallel => self.shell,
            Answer::Refused => self.shell && self.approval,
            Answer::Tool => self.mcp,
            _ => true,
        };
        let has = |stage: &Stage| is_possible && (self.approval || *stage != Stage::Approval);
        answer.stages().iter().copied().filter(has).collect()
    }
}

pub fn offers(abilities: &Abilities, has_a_conversation: bool) -> Vec<Offer> {
    use Fault::*;
    let thens = match (abilities.exit && abilities.resume, abilities.session) {
        (false, _) => &[Then::Nothing],
        (true, Session::Long) => &[Then::Resume],
        (true, _) => Then::ALL,
    };
    let mut offers = vec![Offer::new("check").with("then", thens.iter().map(|it| it.id()))];
    if abilities.session == Session::Long {
        let hows = if abilities.compact { Compaction::ALL } else { &[Compaction::Automatic] };
        offers.push(Offer::new("compact").with("how", hows.iter().map(|it| it.id())));
        offers.push(Offer::new("outage"));
    }
    for &answer in Answer::ALL {
        let turn = |action| Offer::new(action).with("answer", [answer.id()]);
        let stages = abilities.stages(answer);
        offers.extend(
            (!stages.is_empty() || (answer.is_odd() && abilities.shell)).then(|| turn("ask")),
        );
        for stage in stages {
            let at = |action| turn(action).with("when", [stage.id()]);
            let takes_keys = stage.takes_keys();
            offers.push(at("resize"));
            offers.extend(takes_keys.then(|| at("queue")));
            offers.extend((takes_keys && abilities.interrupt).then(|| at("interrupt")));
            offers.extend((abilities.resume && has_a_conversation).then(|| at("kill")));
            let faults: &[_] = match stage {
                Stage::Start | Stage::Result => {
                    &[Cut, EarlyEnd, StreamError, RateLimit, Server, Overflow]
                }
                Stage::MidReasoning
                | Stage::AfterReasoning
                | Stage::MidText
                | Stage::MidArguments
                | Stage::AfterCall => &[Cut, EarlyEnd, StreamError],
                Stage::Running if answer == Answer::Tool => &[McpCut, McpRestart],
                Stage::Running | Stage::Approval => &[],
            };
            offers.push(at("fault").with("fault", faults.iter().map(|it| it.id())));
        }
    }
    offers
}
