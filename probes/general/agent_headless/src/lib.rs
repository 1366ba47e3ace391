//! An agent with no terminal, as CI runs it. A script can go only by its exit code and its stdout.

mod output;

use std::time::Duration;

use probehost_sdk::agent::Ability;
use probehost_sdk::llm::{Request, Route, Script, Status, Trouble};
use probehost_sdk::pipes::{Command, Piped};
use probehost_sdk::{
    Action, Description, Error, Exit, Gauntlet, Hunt, Judge, Offer, Probe, Result, Signal, json,
};
use serde::Deserialize;

probehost_sdk::probe!(describe, run);

const EXIT_TELLS_OUTCOME: &str = "exit-tells-outcome";
const OUTPUT_IS_WHOLE: &str = "output-is-whole";

const PROMPT: &str = "Describe the flight of the kestrel";
/// How long an agent may do nothing. Some take a quarter of this to start on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(50);
/// How long the slow reader lets the reply wait in the pipe.
const READER_DELAY: Duration = Duration::from_secs(3);
/// For so long the model keeps to its failure. After that it replies, so that no turn waits for the
/// agent's own limit of retries.
const OUTAGE: Duration = Duration::from_secs(20);
/// No agent that ever gives up sends more.
const ENDLESS_REQUESTS: u32 = 30;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Ending {
    Reply,
    LongReply,
    Refusal,
    Unauthorized,
    ServerError,
    Overflow,
    Cut,
    EarlyEnd,
    StreamError,
    Int,
    Term,
}

const ENDINGS: &[(&str, &str)] = &[
    ("reply", "the model replies"),
    ("long-reply", "the model replies with 300 KB, which are read slowly"),
    ("refusal", "the model answers 400"),
    ("unauthorized", "the model answers 401"),
    ("server-error", "the model answers 500"),
    ("overflow", "the model says that the context is too long"),
    ("cut", "the model's connection is cut in mid-text"),
    ("early-end", "the model's stream ends in mid-text with no finish reason"),
    ("stream-error", "the model sends an error event in mid-text"),
    ("int", "it gets SIGINT in mid-text"),
    ("term", "it gets SIGTERM in mid-text"),
];
const FORMATS: &[(&str, &str)] = &[("text", "text"), ("json", "JSON")];

fn describe() -> Description {
    let action = Action::new("run", "run it with no terminal, for {format}; {ending}")
        .trigger("it has no terminal, and {ending}")
        .fixed()
        .choice_in_words("ending", ENDINGS)
        .choice_in_words("format", FORMATS);
    let cases = ENDINGS.iter().flat_map(|(ending, _)| {
        FORMATS.iter().map(move |(format, _)| json!({"ending": ending, "format": format}))
    });
    let steps = Gauntlet::new((ENDINGS.len() * FORMATS.len()) as u32).action(action).independent();
    Description::new(
        "agent_headless",
        "With no terminal, an agent's exit code and output tell the truth.",
    )
    .checks(&["no-crash", "history-is-valid"])
    .expects(EXIT_TELLS_OUTCOME, "With no terminal, the exit code is 0 only if the turn succeeded.")
    .expects(OUTPUT_IS_WHOLE, "Its stdout holds the whole reply, and parses if JSON was asked for.")
    .expects_when(OUTPUT_IS_WHOLE, "reply", "Its stdout holds the whole reply.")
    .expects_when(OUTPUT_IS_WHOLE, "JSON", "Its stdout parses as JSON.")
    .hard_evidence(OUTPUT_IS_WHOLE)
    .hunt(Hunt::cases().needs("headless"))
    .gauntlet(cases.fold(steps, |steps, case| steps.then("run", case)))
}

fn run(probe: &Probe) -> Result<()> {
    let formats = if probe.agent().offers(Ability::Json)? { FORMATS } else { &FORMATS[..1] };
    let offers = [Offer::new("run").with("format", formats.iter().map(|(id, _)| id))];
    probe.llm().route(Route::new(Script::new().manual()).side_call(false))?;
    while let Some(step) = probe.next_step(&offers)? {
        let is_json = step.argument::<String>("format")? == "json";
        let mut case = Case::start(probe, step.argument("ending")?, is_json)?;
        let exit = case.play()?;
        case.judge(exit)?;
    }
    Ok(())
}

struct Case<'a> {
    probe: &'a Probe,
    ending: Ending,
    is_json: bool,
    program: Piped,
    reply: String,
    requests: u32,
    first_request: Option<Duration>,
    /// Whether the model has sent the whole reply.
    has_replied: bool,
    stdout: Vec<u8>,
}

impl<'a> Case<'a> {
    fn start(probe: &'a Probe, ending: Ending, is_json: bool) -> Result<Self> {
        let program = probe.spawn(Command::headless(PROMPT).json(is_json))?;
        program.close_input()?;
        let reply = output::reply(if ending == Ending::LongReply { 300_000 } else { 100 });
        Ok(Self {
            probe,
            ending,
            is_json,
            program,
            reply,
            requests: 0,
            first_request: None,
            has_replied: false,
            stdout: Vec::new(),
        })
    }

    /// Serves the model and reads stdout, until the program has exited and its output has ended.
    fn play(&mut self) -> Result<Exit> {
        let (mut acted, program) = (self.probe.now(), self.program.within(Duration::ZERO));
        loop {
            if let Some(request) = self.probe.llm().within(TICK).next_request().in_time()? {
                self.answer(&request)?;
                // Retries without end must not put the timeout off for ever.
                if self.requests <= ENDLESS_REQUESTS {
                    acted = self.probe.now();
                }
            }
            let exit = program.wait_for_exit().in_time()?;
            let is_dawdling =
                self.ending == Ending::LongReply && self.probe.now() < acted + READER_DELAY;
            while let Some(more) = (exit.is_some() || !is_dawdling)
                .then(|| program.read(1 << 16).in_time())
                .transpose()?
                .flatten()
                && !more.is_empty()
            {
                self.stdout.extend(more);
            }
            if let Some(exit) = exit {
                return Ok(exit);
            } else if self.probe.now() >= acted + TIMEOUT {
                program.signal(Signal::Kill).unless_gone()?;
                return self.report_no_exit().and_then(|()| self.program.wait_for_exit());
            }
        }
    }

    fn answer(&mut self, request: &Request) -> Result<()> {
        self.requests += 1;
        let (script, half) = (Script::new(), &self.reply[..self.reply.len() / 2]);
        let now = self.probe.now();
        let is_over = now >= *self.first_request.get_or_insert(now) + OUTAGE;
        let ending = if is_over { Ending::Reply } else { self.ending };
        self.has_replied |= matches!(ending, Ending::Reply | Ending::LongReply);
        let script = match ending {
            Ending::Reply | Ending::LongReply => script.text(&self.reply).finish("stop"),
            Ending::Refusal => script.status(Status::new(400)),
            Ending::Unauthorized => script.status(Status::new(401)),
            Ending::ServerError => script.error(Trouble::Server),
            Ending::Overflow => script.error(Trouble::ContextOverflow),
            Ending::Cut => script.text(half).cut(),
            Ending::EarlyEnd => script.text(half).end(),
            Ending::StreamError => script.text(half).stream_error(Trouble::Server),
            Ending::Int | Ending::Term => {
                let gate = self.probe.llm().gate(&format!("request-{}", request.id));
                request.answer(script.text(half).gate(&gate))?;
                gate.wait_until_reached().or_error("the reply did not begin")?;
                let signal = if self.ending == Ending::Int { Signal::Int } else { Signal::Term };
                return self.program.signal(signal).unless_gone().map(drop);
            }
        };
        request.answer(script).unless_gone().map(drop)
    }

    fn judge(&self, exit: Exit) -> Result<()> {
        let is_success = matches!(self.ending, Ending::Reply | Ending::LongReply);
        if self.requests == 0 || (self.ending == Ending::Reply && exit != Exit::Code(0)) {
            return Err(self.blame_target_file("a plain prompt does not succeed")?);
        }
        self.probe.checked(EXIT_TELLS_OUTCOME);
        let stdout = String::from_utf8_lossy(&self.stdout);
        self.wrong_exit(exit)?.map(|it| self.report(EXIT_TELLS_OUTCOME, &it)).transpose()?;
        // A signal may strike in the middle of a line.
        let is_signalled = matches!(self.ending, Ending::Int | Ending::Term);
        let must_be_json = self.is_json && !is_signalled;
        if is_success || must_be_json {
            self.probe.checked(OUTPUT_IS_WHOLE);
        }
        let flaw = output::flaw(&stdout, is_success.then_some(&self.reply), must_be_json);
        flaw.map_or(Ok(()), |flaw| self.report(OUTPUT_IS_WHOLE, flaw))
    }

    fn wrong_exit(&self, exit: Exit) -> Result<Option<String>> {
        let what = match (self.ending, exit == Exit::Code(0)) {
            (Ending::Int | Ending::Term, true) => "0 after a signal has ended the turn",
            (Ending::LongReply, false) => "not 0 after a turn that succeeded",
            // The request that got the reply may have been for a summary, so either code is right.
            _ if self.has_replied || exit != Exit::Code(0) => return Ok(None),
            // With no second request, the agent has taken half a reply for a whole one.
            (Ending::Cut | Ending::EarlyEnd | Ending::StreamError, _)
                if self.requests == 1 && self.tells_a_refusal()? =>
            {
                "0 after a reply that broke off"
            }
            _ if self.is_json => "0 after a turn that failed, for JSON",
            _ => "0 after a turn that failed, for text",
        };
        Ok(Some(format!("the exit code is {what}")))
    }

    /// An agent whose exit code hides even a 400 has one bug, and not one for each failure.
    fn tells_a_refusal(&self) -> Result<bool> {
        Ok(Self::start(self.probe, Ending::Refusal, self.is_json)?.play()? != Exit::Code(0))
    }

    fn report_no_exit(&self) -> Result<()> {
        if self.requests == 0 {
            return Err(self.blame_target_file("the prompt never reaches the model")?);
        }
        let words = format!("waited {} s for it to exit", TIMEOUT.as_secs());
        self.report_with(EXIT_TELLS_OUTCOME, "it does not exit once its turn has ended", &words)
            .map_err(|error| error.after_waiting(TIMEOUT))
    }

    fn report(&self, check: &str, cause: &str) -> Result<()> {
        let exit = self.program.wait_for_exit()?;
        self.report_with(
            check,
            cause,
            &format!("It ended with {exit:?}, and wrote {} bytes.", self.stdout.len()),
        )
    }

    fn report_with(&self, check: &str, cause: &str, detail: &str) -> Result<()> {
        if self.probe.is_excused(check, cause) {
            return Ok(());
        }
        Err(Error::fail(check, format!("{cause}\n{detail}\n{}", self.last_output()?))
            .because(cause))
    }

    fn blame_target_file(&self, why: &str) -> Result<Error> {
        Ok(Error::unjudged(format!(
            "{why}; check `agent.headless` in the target file\n{}",
            self.last_output()?
        )))
    }

    fn last_output(&self) -> Result<String> {
        let stdout = String::from_utf8_lossy(&self.stdout[self.stdout.len().saturating_sub(600)..]);
        Ok(format!(
            "stdout ends with: {}\nstderr ends with: {}",
            stdout.trim(),
            self.program.errors()?.trim()
        ))
    }
}
