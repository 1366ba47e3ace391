//! One ordinary session with any agent, and no faults. It is the first thing to run on a new target
//! file, because it shows which of its patterns and keys are wrong.

use std::time::Duration;

use probehost_sdk::agent::{Ability, Agent, Session, State};
use probehost_sdk::llm::Script;
use probehost_sdk::{Description, ErrorKind, Exit, Launch, Observation, Probe, Result, json};

probehost_sdk::probe!(describe, run);

/// Some agents take a quarter of this to start on a busy machine.
const TIMEOUT: Duration = Duration::from_secs(60);

const FIRST_PROMPT: &str = "Name a bird for the tour";
const FIRST_REPLY: &str = "A kestrel hovers.";

fn describe() -> Description {
    let summary =
        "An agent answers, runs a command, edits a file, is interrupted, exits and resumes.";
    Description::new("agent_tour", summary)
}

fn run(probe: &Probe) -> Result<()> {
    let agent = probe.agent().within(TIMEOUT);
    let session = agent.start(Launch::new())?;
    let tour = Tour { probe, agent, session };

    probe.mark("prompt");
    tour.ask(FIRST_PROMPT, FIRST_REPLY)?;
    if tour.agent.offers(Ability::Shell)? {
        probe.mark("command");
        tour.run_a_command()?;
    }
    tour.use_the_file_tools()?;
    if tour.agent.offers(Ability::Interrupt)? {
        probe.mark("interrupt");
        tour.interrupt_a_reply()?;
    }
    if tour.agent.offers(Ability::Exit)? {
        probe.mark("exit");
        tour.exit()?;
    }
    if tour.agent.offers(Ability::Resume)? {
        probe.mark("resume");
        tour.resume()?;
    }
    Ok(())
}

struct Tour<'a> {
    probe: &'a Probe,
    agent: Agent,
    session: Session,
}

impl Tour<'_> {
    fn ask(&self, prompt: &str, reply: &str) -> Result<()> {
        self.session.prompt(prompt, &[Script::new().text(reply)])?;
        self.finish_with(reply)
    }

    fn finish_with(&self, reply: &str) -> Result<()> {
        // This also tells a prompt that never reached the model from a reply that does not show.
        self.session.wait_idle()?;
        let shows = self.probe.check("reply-shows").expecting(format!("`{reply}` on screen"));
        shows.within(TIMEOUT).eventually(|| self.session.tui().shows_wrapped_text(reply))?;
        self.session.wait_idle()
    }

    fn run_a_command(&self) -> Result<()> {
        // The output is not in the command, so only a result can hold it.
        let (command, output) = ("echo ran >> tour.txt; echo nest | tr a-z A-Z", "NEST");
        let reply = "The command is through.";
        self.session.prompt(
            "Run the command for the tour",
            &[Script::new().shell(command), Script::new().text(reply)],
        )?;
        if self.agent.offers(Ability::Approval)? {
            self.wait_for_question(reply)?;
            self.probe.check("command-waits-for-approval").equal(self.times_run()?, 0)?;
            self.session.approve()?;
        }
        self.finish_with(reply)?;
        self.probe.check("command-runs-once").equal(self.times_run()?, 1)?;
        self.probe.check("model-gets-the-result").now(self.model_saw("tool", output)?)
    }

    /// No question will come once the turn's last reply shows.
    fn wait_for_question(&self, last_reply: &str) -> Result<()> {
        let Self { probe, session, .. } = self;
        let has_ended = || {
            Result::<_>::Ok(
                session.tui().text()?.contains(last_reply) && session.state()? == State::Idle,
            )
        };
        let check = probe.check("approval-is-asked").within(TIMEOUT);
        let waited = check.clone().expecting("a question that the target file knows");
        waited.eventually(|| Ok(session.state()? == State::Asking || has_ended()?))?;
        let otherwise =
            "the turn has ended with no question; if it does not ask, leave out `approval`";
        check.that(!has_ended()?, otherwise)?;
        session.wait_for_approval()
    }

    fn times_run(&self) -> Result<usize> {
        match self.probe.workspace().read_text("project/tour.txt") {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
            text => Ok(text?.lines().count()),
        }
    }

    /// The read comes first, since some agents edit only a file that they have read.
    fn use_the_file_tools(&self) -> Result<()> {
        let Self { probe, agent, .. } = self;
        let files = probe.workspace();
        let [notes, new] = ["{project}/notes.txt", "{project}/new.txt"].map(|it| files.expand(it));
        let (notes, new) = (notes?, new?);
        files.write("project/notes.txt", "a plover\na rook\n")?;
        if agent.offers(Ability::Read)? {
            probe.mark("read");
            self.call(Ability::Read, Script::new().read(&notes), || Ok(()))?;
            probe.check("model-gets-the-result").now(self.model_saw("tool", "a plover")?)?;
        }
        if agent.offers(Ability::Edit)? {
            probe.mark("edit");
            let call = Script::new().edit(&notes, "a rook", "a raven");
            self.change_a_file(Ability::Edit, call, "project/notes.txt", "a plover\na raven\n")?;
        }
        if agent.offers(Ability::Write)? {
            probe.mark("write");
            let call = Script::new().write(&new, "a swift\n");
            self.change_a_file(Ability::Write, call, "project/new.txt", "a swift\n")?;
        }
        Ok(())
    }

    fn change_a_file(&self, tool: Ability, call: Script, path: &str, content: &str) -> Result<()> {
        let Self { probe, agent, .. } = self;
        let is_changed = || probe.workspace().holds(path, content);
        self.call(tool, call, || {
            let waits = is_changed()? != Observation::Met(());
            probe.check("change-waits-for-approval").that(waits, format!("{path} has changed"))
        })?;
        probe.check("file-is-changed").now(is_changed()?)?;
        let Some(success) = agent.tool(tool)?.success else { return Ok(()) };
        let result = agent.conversation()?.into_iter().rfind(|it| it.role == "tool");
        let result = result.map(|it| it.text).unwrap_or_default();
        let otherwise = format!("the result lacks `{success}`; it is {result:?}");
        probe.check("success-is-reported").that(result.contains(&success), otherwise)
    }

    /// Takes a turn with one call of a file tool.
    fn call(
        &self,
        tool: Ability,
        call: Script,
        while_asking: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let name = format!("{tool:?}").to_lowercase();
        let reply = format!("The {name} is through.");
        let prompt = format!("Now {name} a file for the tour");
        self.session.prompt(&prompt, &[call, Script::new().text(&reply)])?;
        if self.agent.tool(tool)?.asks {
            self.wait_for_question(&reply)?;
            while_asking()?;
            self.session.approve()?;
        }
        self.finish_with(&reply)
    }

    fn interrupt_a_reply(&self) -> Result<()> {
        let gate = self.probe.llm().gate("interrupt").within(TIMEOUT);
        let reply =
            Script::new().text("A heron waits.\n\nIt stands in the reeds.\n\nAnd then").gate(&gate);
        self.session.prompt("Tell a long story for the tour", &[reply])?;
        gate.wait_until_reached()?;
        // Agents differ in whether they show a reply before its end, so that is not waited for.
        self.session.interrupt()?;
        gate.wait_for_hang_up()?;
        self.session.wait_idle()?;
        self.ask("Name another bird for the tour", "A wren sings.")
    }

    fn exit(&self) -> Result<()> {
        let exit = match self.session.exit()? {
            Exit::Code(code) => json!({"code": code}),
            Exit::Signal(signal) => json!({"signal": signal}),
        };
        self.probe.fact("exit", exit)
    }

    fn resume(&self) -> Result<()> {
        self.session.resume()?;
        self.ask("Name a last bird for the tour", "An owl calls.")?;
        let keeps = self.probe.check("resume-keeps-the-conversation");
        keeps.now(self.model_saw("user", FIRST_PROMPT)?)?;
        keeps.now(self.model_saw("assistant", FIRST_REPLY)?)
    }

    fn model_saw(&self, role: &str, text: &str) -> Result<Observation> {
        let messages = self.agent.conversation()?;
        let texts = Vec::from_iter(messages.iter().filter(|it| it.role == role).map(|it| &it.text));
        let otherwise = format!("no {role} message holds `{text}`; they are {texts:?}");
        Ok(Observation::that(texts.iter().any(|it| it.contains(text)), otherwise))
    }
}
