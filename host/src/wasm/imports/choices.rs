use std::cmp::Ordering;

use super::json;
use crate::format::timeline::Event;
use crate::format::trace::{Offer, Step};
use crate::rig::remote::StepOutcome;
use crate::rig::{Error, Result, parse_options};
use crate::util::random::Random;
use crate::wasm::bindings::wit::choices;
use crate::wasm::session::Session;
use crate::wasm::store::State;

/// A trace can be long, and every warning goes into the result.
const MAX_SKIP_WARNINGS: usize = 20;

impl choices::Host for State {
    fn draw(&mut self, name: String, options: Vec<String>) -> Result<String> {
        // The chooser keeps the name even of a draw that it refuses.
        self.rig_with_input(&name)?;
        let value = self.session()?.chooser.draw(&name, &options).map_err(invalid)?;
        self.record_output(name.len() + value.len(), Event::Draw { name, value: value.clone() })?;
        Ok(value)
    }

    fn next_step(&mut self, offers: String) -> Result<Option<String>> {
        let offers: Vec<Offer> = parse_options("offers", &offers)?;
        let Session { rig, chooser, skipped, case, winds_up_after, .. } = self.end_step()?;
        if winds_up_after.is_some_and(|time| rig.context.timeline.elapsed() > time) {
            chooser.wind_up(*case);
        }
        let next = chooser.next(&offers).map_err(invalid)?;
        for (number, step) in &next.skipped {
            *skipped += 1;
            rig.context.timeline.record(Event::Skipped { step: step.clone() });
            let warning = match (*skipped).cmp(&(MAX_SKIP_WARNINGS + 1)) {
                Ordering::Less => format!(
                    "step {number} of the trace is not allowed here, and was skipped: {}",
                    chooser.words(step)
                ),
                Ordering::Equal => format!("more steps were skipped, from step {number} on"),
                Ordering::Greater => continue,
            };
            rig.context.timeline.warn(warning);
        }
        next.step.map(|step| self.begin_step(step)).transpose()
    }

    fn propose(&mut self, step: Option<String>) -> Result<Option<String>> {
        let proposal = step.map(|step| parse_options("step", &step)).transpose()?;
        let Session { rig, chooser, remote, .. } = self.end_step()?;
        let step = match remote {
            None => chooser.propose(proposal).map_err(invalid)?,
            Some(remote) => loop {
                match chooser.propose(remote.next_step(rig)?) {
                    Ok(step) => break step,
                    Err(error) => {
                        let problem = Some(format!("{error:#}"));
                        remote.answer(
                            rig,
                            StepOutcome { problem, is_invalid: true, ..StepOutcome::default() },
                        );
                    }
                }
            },
        };
        step.map(|step| self.begin_step(step)).transpose()
    }

    fn suggest_sweep(&mut self, steps: String) -> Result<()> {
        let (bytes, steps): (_, Vec<Step>) = (steps.len(), parse_options("steps", &steps)?);
        let chooser = &self.session()?.chooser;
        steps.iter().try_for_each(|step| chooser.check_step(step)).map_err(invalid)?;
        self.record_output(bytes, Event::SweepSuggested { steps })
    }

    fn answer_step(&mut self, outcome: String) -> Result<bool> {
        let outcome: StepOutcome = parse_options("outcome", &outcome)?;
        let Session { rig, chooser, effects, remote: Some(remote), .. } = self.session()? else {
            return Ok(false);
        };
        if outcome.is_dropped && remote.kept_at.get().is_none() {
            chooser.take_back();
            effects.forget();
            rig.context.timeline.record(Event::StepDropped);
        }
        remote.answer(rig, outcome);
        Ok(true)
    }

    fn random_seed(&mut self) -> wasmtime::Result<u32> {
        Ok(Random::new(self.rig()?.context.seed, "guest").below(1 << 32) as u32)
    }

    fn no_effect(&mut self, reason: String) -> wasmtime::Result<()> {
        self.console.spend(reason.len())?;
        let Session { rig, effects, .. } = self.session_between_steps()?;
        if !effects.mark_no_effect(rig, reason.clone()) {
            rig.context.timeline.record(Event::Log { text: format!("no effect: {reason}") });
        }
        Ok(())
    }
}

impl State {
    fn end_step(&mut self) -> Result<&mut Session> {
        let session = self.session_between_steps()?;
        session.effects.end(&session.rig);
        session.effects.wait(&session.rig)?;
        Ok(session)
    }

    /// Records a step, and returns its JSON for the probe.
    fn begin_step(&mut self, step: Step) -> Result<String> {
        let Session { rig, chooser, remote, case, .. } = self.session()?;
        rig.end_step()?;
        if std::mem::replace(case, step.case) != step.case {
            rig.enter_case(step.case)?;
        }
        let is_kept_alive = remote.as_ref().is_some_and(|it| it.kept_at.get().is_some());
        let answer = json(Step::new(&step.action, step.arguments.clone()));
        let (number, words) = (chooser.taken(), chooser.words(&step));
        let bytes = answer.len() + words.len();
        // After a failed run is kept alive, the operator's steps must not enter its trace.
        if is_kept_alive {
            return self.record_output(bytes, Event::Log { text: words }).map(|()| answer);
        }
        self.record_output(bytes, Event::Step { number, step: step.clone(), words })?;
        let Session { rig, chooser, effects, .. } = self.session_between_steps()?;
        chooser.gauntlet().into_iter().for_each(|it| effects.begin(rig, it, number, &step));
        Ok(answer)
    }
}

fn invalid(error: anyhow::Error) -> Error {
    Error::Invalid(format!("{error:#}"))
}
