//! Drops the copied files that a failure does not need, so that its reproduction carries few.

use anyhow::Result;

use crate::run::{Job, Plan};
use crate::search::{Engine, discard};

pub struct FileShrink<'a, 'job> {
    /// Its `out` folder is for throw-away runs.
    pub job: &'a Job<'job>,
    pub plan: &'a Plan,
    pub signature: &'a str,
    /// How many replays a smaller set of files gets to show the failure.
    pub tries: u32,
    /// Its deadline is the budget.
    pub engine: Engine<'a>,
}

impl<'job> FileShrink<'_, 'job> {
    /// Gives the job with the fewest files that were seen to be enough within the budget.
    ///
    /// It tries to drop all files at once, and halves each group that cannot go. Files that the
    /// command names always stay: without them it would be another test.
    pub fn run(&self) -> Result<Job<'job>> {
        let (mut best, mut project) = (self.job.clone(), self.job.target.project()?);
        let mut parts = project.parts();
        parts.retain(|part| !project.is_named_in(part, &self.job.target.command_line));
        let mut groups = vec![&parts[..]];
        while let Some(group) =
            groups.pop().filter(|it| !it.is_empty() && !self.engine.has_stopped())
        {
            let smaller = project.without(group);
            let candidate = self.job.with_project(smaller.clone())?;
            if self.reproduces(&candidate)? {
                (best, project) = (candidate, smaller);
            } else if group.len() > 1 {
                // Private files come first, since a replay that needs them is the least useful.
                let (first, second) = group.split_at(group.len() / 2);
                groups.extend([second, first]);
            }
        }
        Ok(best)
    }

    fn reproduces(&self, job: &Job) -> Result<bool> {
        for _ in 0..self.tries {
            let Some(run) = self.engine.try_run(job, self.plan)? else { break };
            // A program that now fails at an earlier step may do so because a file is missing.
            let took_every_step = run.trace.steps.len() >= self.plan.trace.steps.len();
            let shows = run.result.signature() == Some(self.signature) && run.result.faults_fired();
            discard(run)?;
            if shows && took_every_step {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
