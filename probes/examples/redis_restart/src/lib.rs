//! A client and a server that do not speak HTTP: a counter in Redis, through a cut and a crash.

mod client;

use client::Client;
use probehost_sdk::network::{Conditions, Flow, Pattern};
use probehost_sdk::{Description, Judge, Observation, Probe, Result, Signal, Start};

probehost_sdk::probe!(describe, run);

fn describe() -> Description {
    let summary = "A counter neither repeats a write after a cut nor loses one in a crash.";
    Description::new("redis_restart", summary).target("redis")
}

/// A sweep of the disk may end the story anywhere. What was acknowledged by then must survive too.
fn run(probe: &Probe) -> Result<()> {
    let mut acknowledged = 0;
    let outcome = story(probe, &mut acknowledged);
    if probe.disk().faults()?.is_empty() {
        return outcome;
    }
    probe.disk().heal()?;
    let server = probe.server();
    server.stop(Signal::Kill).unless_gone()?;
    server.start(&Start::new())?;
    server.wait_ready().or_fail("server-starts-again")?;
    let visits = Client::open(probe, "reader")?.ask("GET visits")?;
    let is_kept = visits.trim_matches('"').parse().unwrap_or(0) >= acknowledged;
    let seen = format!("it has {visits} of {acknowledged} visits");
    probe.check("acknowledged-writes-survive").that(is_kept, seen)
}

fn story(probe: &Probe, acknowledged: &mut u32) -> Result<()> {
    let server = probe.server();
    server.start(&Start::new())?;
    server.wait_ready()?;
    let writer = Client::open(probe, "writer")?;
    let witness = Client::open(probe, "witness")?;

    probe.mark("write");
    probe.check("write-is-acknowledged").equal(writer.ask("INCR visits")?, "(integer) 1")?;
    *acknowledged = 1;

    probe.mark("cut");
    let wire = writer.tui.wire();
    wire.set_conditions(&Conditions::new().down(Flow::new().blackhole()))?;
    writer.send("INCR visits")?;
    probe.eventually("write-arrives", || {
        Ok(Observation::equal(witness.ask("GET visits")?, r#""2""#))
    })?;
    wire.cut(&Pattern::any())?;
    wire.heal()?;
    expect_error(probe, "lost-reply-is-reported", &writer.reply()?)?;
    writer.reconnect()?;
    probe.check("write-is-not-repeated").equal(writer.ask("INCR visits")?, "(integer) 3")?;
    *acknowledged = 3;

    probe.mark("kill");
    server.stop(Signal::Kill)?;
    expect_error(probe, "outage-is-reported", &writer.ask("INCR visits")?)?;

    probe.mark("restart");
    server.start(&Start::new())?;
    server.wait_ready()?;
    writer.reconnect()?;
    let visits = writer.ask("GET visits")?;
    probe.fact("visitsAfterRestart", &visits)?;
    writer.tui.screenshot("restarted")?;
    probe.check("acknowledged-writes-survive").equal(visits, r#""3""#)
}

#[track_caller]
fn expect_error(probe: &Probe, check: &str, reply: &str) -> Result<()> {
    probe.check(check).that(reply.starts_with("Error:"), format!("the client printed `{reply}`"))
}
