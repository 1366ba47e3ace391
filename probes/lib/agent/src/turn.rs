//! What has happened in one turn, from its prompt until the agent is idle again.

use probehost_sdk::llm::Gate;
use probehost_sdk::tools::Call;

use crate::history::History;
use crate::marker::{Kind, Marker};
use crate::outage::Retries;
use crate::prefix::Prefix;
use crate::steps::{Answer, Disruption, Fault, Outage, Stage};

pub struct Turn {
    pub prompt: Marker,
    pub answer: Answer,
    /// `None` once it has been carried out.
    pub disruption: Option<(Stage, Disruption)>,
    /// The failure that its requests meet.
    pub outage: Option<(Outage, Retries)>,
    /// A second prompt that was sent meanwhile.
    pub queued: Option<Marker>,
    pub replies: Vec<Reply>,
    /// What keeps the turn at the disruption's stage.
    pub hold: Option<Hold>,
    /// The numbers of the MCP calls that got their result.
    pub tool_results: Vec<u32>,
    pub approvals: usize,
    pub refusals: usize,
    pub interrupts: usize,
    /// Whether we typed while the agent could have opened a question, and saw none afterwards. Our
    /// own keys may then have approved or refused the call.
    pub may_have_answered_unseen: bool,
    /// The latest thing that would not happen in a plain turn.
    pub incident: Option<Incident>,
}

pub enum Hold {
    Gate(Gate),
    /// The last of these commands waits until its hold file is removed.
    Commands(Vec<u32>),
    Tool(u32, Call),
}

pub struct Reply {
    pub request: u32,
    pub number: u32,
    pub history: History,
    /// The prompt that it answers.
    pub prompt: Marker,
    /// Only where the prefix is checked.
    pub prefix: Option<Prefix>,
    pub has_call: bool,
    /// The numbers of its calls, if those have markers.
    pub jobs: Vec<u32>,
    pub state: ReplyState,
}

impl Reply {
    /// Whether its request held the result of one of these calls.
    pub fn has_a_result_of(&self, calls: &[u32]) -> bool {
        calls.iter().any(|number| self.history.holds(Marker(Kind::Result, *number)))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReplyState {
    Playing,
    Stalled,
    Whole,
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Incident {
    Interrupt,
    Refusal,
    Queue,
    Resize,
    Kill,
    Resume,
    Disk,
    Compaction,
    MalformedCall,
    AwkwardCommand,
    Fault(Fault),
}

impl Incident {
    /// The end of a failure's cause. All failed requests share one, since one bug usually shows under
    /// all of them.
    pub fn after(incident: Option<Self>) -> &'static str {
        match incident {
            None | Some(Self::Resize) => "",
            Some(Self::Interrupt) => " after an interrupt",
            Some(Self::Refusal) => " after a refusal",
            Some(Self::Queue) => " after a queued prompt",
            Some(Self::Kill) => " after a kill",
            Some(Self::Disk) => " after a disk fault",
            Some(Self::Compaction) => " after a compaction",
            Some(Self::MalformedCall) => " after a malformed call",
            Some(Self::AwkwardCommand) => " after an awkward command",
            Some(Self::Resume) => " after resuming",
            Some(Self::Fault(Fault::McpCut | Fault::McpRestart)) => " after a failed MCP call",
            Some(Self::Fault(_)) => " after a failed request",
        }
    }
}

impl Turn {
    pub fn new(prompt: Marker, answer: Answer, disruption: Option<(Stage, Disruption)>) -> Self {
        Self {
            prompt,
            answer,
            disruption,
            outage: None,
            queued: None,
            replies: Vec::new(),
            hold: None,
            tool_results: Vec::new(),
            approvals: 0,
            refusals: 0,
            interrupts: 0,
            may_have_answered_unseen: false,
            incident: match answer {
                Answer::NoId | Answer::EmptyArguments | Answer::UnknownTool => {
                    Some(Incident::MalformedCall)
                }
                _ => answer.is_odd().then_some(Incident::AwkwardCommand),
            },
        }
    }

    /// The whole reply that ends the turn, once there is one.
    pub fn final_reply(&self) -> Option<&Reply> {
        let prompt = self.queued.unwrap_or(self.prompt);
        self.replies
            .iter()
            .rfind(|it| it.prompt == prompt && !it.has_call && it.state == ReplyState::Whole)
    }

    pub fn calls(&self) -> impl Iterator<Item = u32> {
        self.replies.iter().flat_map(|reply| reply.jobs.iter().copied())
    }

    pub fn has(&self, state: ReplyState) -> bool {
        self.replies.iter().any(|reply| reply.state == state)
    }

    pub fn was_ended_by_us(&self) -> bool {
        self.interrupts + self.refusals > 0 || self.incident == Some(Incident::Kill)
    }

    pub fn awaits(&self, stage: Stage) -> bool {
        self.hold.is_none() && self.disruption.is_some_and(|(awaited, _)| awaited == stage)
    }
}
