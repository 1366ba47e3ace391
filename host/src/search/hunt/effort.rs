//! Counts what the runs of a search did, apart from failing.

use std::cmp::Reverse;

use super::screens;
use crate::format::exit::{Exit, UnaskedExit};
use crate::format::findings::{ErrorGroup, ExitGroup, SearchStats};
use crate::format::folder::RunFolder;
use crate::format::trace::gist;
use crate::util::text::clip;

const LONGEST_DETAIL: usize = 4000;
const MOST_EXIT_GROUPS: usize = 50;

/// Says whether the run ended in an error of a new kind, whose folder the record now points at.
pub fn count_run(effort: &mut SearchStats, run: &RunFolder) -> bool {
    let result = &run.result;
    screens::reached(run).into_iter().for_each(|it| screens::sample(&mut effort.screens, it));
    *effort.runs.entry(result.probe.clone()).or_default() += 1;
    effort.steps += u64::from(result.steps);
    for exit in &result.exits {
        count_exit(&mut effort.exits, exit);
    }
    let Some(error) = &result.error else { return false };
    let (text, detail) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    if let Some(known) = effort.errors.iter_mut().find(|it| gist(&it.text) == gist(text)) {
        known.times += 1;
        return false;
    }
    effort.errors.push(ErrorGroup {
        text: text.to_owned(),
        detail: clip(detail, LONGEST_DETAIL).to_string(),
        times: 1,
        evidence: result.dir.clone(),
    });
    true
}

fn count_exit(groups: &mut Vec<ExitGroup>, exit: &UnaskedExit) {
    // The terminal sends these for Ctrl+C and Ctrl+\, so a step did ask for them.
    if matches!(exit.exit, Exit::Signal(libc::SIGINT | libc::SIGQUIT)) {
        return;
    }
    let (UnaskedExit { exit, last_words, count }, words) = (exit.clone(), gist(&exit.last_words));
    match groups.iter_mut().find(|it| it.exit == exit && gist(&it.last_words) == words) {
        Some(group) => group.times += count as usize,
        None => groups.push(ExitGroup { exit, last_words, times: count as usize }),
    }
    // An exit with 0 is most likely that of a key that quits.
    groups.sort_by_key(|group| (group.exit == Exit::Code(0), Reverse(group.times)));
    groups.truncate(MOST_EXIT_GROUPS);
}
