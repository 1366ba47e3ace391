//! A background child must wake its parent even if the server has dropped and rebuilt the parent's
//! location meanwhile, as it does for one that has been idle.

use std::time::Duration;

use probehost_opencode::{Child, Marker, OpenCode, Subagent, TARGET};
use probehost_sdk::{Description, Hunt, Judge, Observation, Parameter, Probe, Result};

probehost_sdk::probe!(describe, run);

const ANSWER: &str = "The child's answer is 42.";

/// A report comes within a fraction of a second of the child's end, or never.
const REPORT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a rebuilt location is watched for a second report.
const DUPLICATE_WATCH: Duration = Duration::from_secs(1);

const DELIVERED: Outcome = Outcome { resumed: true, notifications: 1, marker: Marker::Absent };
const LOST: Outcome =
    Outcome { resumed: false, notifications: 0, marker: Marker::CompletedUnacknowledged };

/// What became of the child's report.
struct Outcome {
    resumed: bool,
    notifications: usize,
    marker: Marker,
}

fn describe() -> Description {
    let summary = "A background child wakes its parent once, even after the parent's eviction.";
    Description::new("subagent_eviction", summary)
        .target(TARGET)
        .hunt(Hunt::cases().needs("server"))
        .parameter(Parameter::bool(
            "evict",
            true,
            "Evict the parent's location; false is the control.",
        ))
        .parameter(Parameter::choice("expect", &["fix", "bug"], "Which behaviour passes."))
}

fn run(probe: &Probe) -> Result<()> {
    let evict: bool = probe.parameter("evict")?;
    let expects_bug = evict && probe.parameter::<String>("expect")? == "bug";

    probe.workspace().create_folder("elsewhere")?;
    let project = probe.workspace().expand("{project}")?;
    let elsewhere = probe.workspace().expand("{workspace}/elsewhere")?;
    let setup = OpenCode::setup(probe);
    let hold = setup.offer_tool("hold", "Waits until the probe lets it finish.")?;
    let app = setup.start()?;
    let (tui, parent) = app.open_tui_on_new_root("parent")?;
    app.api().load_location(&project).or_error("cannot load the project")?;
    app.api().load_location(&elsewhere).or_error("cannot load the other directory")?;
    let evict_and_rebuild = |mark| {
        probe.mark(mark);
        app.api().evict_location(&project)?;
        app.api().load_location(&project)
    };

    probe.mark("the parent starts a background child");
    let subagent = Subagent::background("child").calling("fixture_hold").calling("fixture_hold");
    let child = parent.spawn(subagent.answering(ANSWER))?;
    let first_call = hold.next_call()?;
    app.wait_for_active([child.session()])?;

    // A move applies between steps, so the child ends one call here and is held in another there.
    probe.mark("the child moves to another directory");
    child.session().move_to(&elsewhere)?;
    first_call.finish("Go on.")?;
    let held_call = hold.next_call()?;
    probe.eventually("child-moves", || {
        Ok(Observation::equal(child.session().info()?.directory(), elsewhere.as_str()))
    })?;
    let marked = probe.check("marker").equal(child.marker()?, Marker::Running);
    marked.or_error("the held child's marker was not found, so its absence would prove nothing")?;

    if evict {
        evict_and_rebuild("the parent's location is evicted and rebuilt")?;
    }

    probe.mark("the child finishes");
    held_call.finish("Go on.")?;
    let completed =
        probe.eventually("child-completes", || has_answered(&child)).in_time()?.is_some();
    let reported =
        probe.check("report").within(REPORT_TIMEOUT).eventually(|| Ok(child.reports()? > 0));
    if reported.in_time()?.is_some() {
        let is_over = || Ok(has_resumed(&child)? && child.marker()? == Marker::Absent);
        probe.eventually("parent-resumes", is_over).in_time()?;
    }

    if evict {
        let before = child.reports()?;
        evict_and_rebuild("the location is evicted and rebuilt again")?;
        let changed = probe.check("report").within(DUPLICATE_WATCH);
        changed.eventually(|| Ok(child.reports()? != before)).in_time()?;
    }

    let (resumed, notifications, marker) =
        (has_resumed(&child)?, child.reports()?, child.marker()?);
    probe.mark(if resumed { "the parent has resumed" } else { "the parent has not resumed" });
    tui.screenshot("parent")?;
    probe.fact("childCompleted", completed)?;
    probe.fact("parentResumed", resumed)?;
    probe.fact("parentNotifications", notifications)?;
    probe.fact("backgroundMarker", marker)?;

    let expected = if expects_bug { LOST } else { DELIVERED };
    probe.check("child-completes").that(completed, "the child did not give its answer")?;
    let otherwise = match resumed {
        true => "the parent resumed, so this build does not have the bug",
        false => "the child completed, but its parent never resumed",
    };
    probe.check("parent-resumes").that(resumed == expected.resumed, otherwise)?;
    probe.check("parent-notified-once").equal(notifications, expected.notifications)?;
    probe.check("marker-is-cleared").equal(marker, expected.marker)
}

/// Whether the child's turn has ended with its scripted answer.
fn has_answered(child: &Child) -> Result<bool> {
    Ok(match &child.session().latest_messages(2)?[..] {
        [end, answer] => end.ends_turn_well() && answer.text() == ANSWER,
        _ => false,
    })
}

/// Whether the parent has been given the child's answer, and has replied to it.
fn has_resumed(child: &Child) -> Result<bool> {
    let messages = child.parent().messages()?;
    let mut rest = messages.iter();
    Ok(rest.any(|message| message.reports_on(child.session()) && message.text().contains(ANSWER))
        && rest.any(|message| message.kind() == "assistant")
        && rest.any(|message| message.ends_turn_well()))
}
