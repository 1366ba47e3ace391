//! Many runs at once, and their summaries.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::{Workdir, fixture, folder};
use crate::tally;

fn seeds(results: &[Value]) -> Vec<u64> {
    results.iter().map(|result| result["seed"].as_u64().unwrap()).collect()
}

fn failures(results: &[Value]) -> usize {
    results.iter().filter(|result| result["verdict"] == "fail").count()
}

#[test]
fn a_campaign_runs_every_seed_and_sums_them_up() {
    let workdir = Workdir::new();
    let finished =
        tally::run(&workdir, &["--seeds", "1..12", "--jobs", "3", "--junit", "ci/junit.xml"])
            .exits(1);
    let results = finished.results();
    assert_eq!(BTreeSet::from_iter(seeds(&results)), (1..=12).collect());
    let failed = failures(&results);
    assert!((1..12).contains(&failed), "the seeds should differ");
    let verified: u64 =
        results.iter().map(|result| result["coverage"]["verified-counter"].as_u64().unwrap()).sum();
    finished
        .says(&format!("12 runs: {} passed, {failed} failed, 0 in error", 12 - failed))
        .says("failed  total-is-right")
        .says(&format!("          {failed} run"))
        .says(&format!("covered verified-counter {verified}"))
        .says("never reached unreachable");
    assert_eq!(workdir.read("ci/junit.xml").matches("<failure").count(), failed);
}

#[test]
fn fail_fast_starts_no_run_after_a_failure() {
    let results = tally::run(&Workdir::new(), &["--seeds", "1..1000000000", "--fail-fast"])
        .exits(1)
        .results();
    assert_eq!((failures(&results), &results.last().unwrap()["verdict"]), (1, &"fail".into()));
}

#[test]
fn repeats_say_how_often_a_seed_failed() {
    let workdir = Workdir::new();
    tally::write_failing_trace(&workdir);
    let coin = format!("coin={}", workdir.path("coin").display());
    let args = ["--trace", "trace.json", "--repeat", "4", "--isolation", "off", "--set", &coin];
    let run = ["run", &fixture("tally"), "--target", &tally::target()];
    workdir.probehost(&[&run[..], &args].concat()).exits(1).says("failed 2 of 4");
}

#[test]
fn shards_split_the_seeds_and_report_merges_them() {
    let workdir = Workdir::new();
    let shard = |part: &str, out: &str| {
        tally::run(&workdir, &["--seeds", "1..5", "--shard", part, "--out", out]).results()
    };
    let (first, second) = (shard("1/2", "a"), shard("2/2", "b"));
    assert_eq!((seeds(&first), seeds(&second)), (vec![1, 3, 5], vec![2, 4]));

    // As on a machine that merges what others ran.
    std::fs::rename(workdir.path("b"), workdir.path("moved")).unwrap();
    workdir.probehost(&["report", "a", "moved", "a", "-o", "all.html"]).exits(0).says("5 runs");
    let name = folder(&second[0]).file_name().unwrap().display().to_string();
    assert!(workdir.read("all.html").contains(&format!("moved/{name}/report.html")));
}

#[test]
fn an_interrupted_campaign_keeps_every_result_that_it_printed() {
    let workdir = Workdir::new();
    let args = [
        "run",
        &fixture("tally"),
        "--target",
        &tally::target(),
        "--seeds",
        "1..1000000",
        "--jobs",
        "2",
        "--json",
    ];
    let mut campaign =
        workdir.command(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(campaign.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut printed: Vec<_> = lines.by_ref().take(3).collect();
    kill(Pid::from_raw(campaign.id() as i32), Signal::SIGINT).unwrap();
    printed.extend(lines);
    assert_eq!(campaign.wait().unwrap().code(), Some(130));
    for line in printed {
        let result: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(
            serde_json::from_str::<Value>(&workdir.read(folder(&result).join("result.json")))
                .unwrap(),
            result
        );
    }
}

#[test]
fn without_a_seed_one_is_picked_and_printed() {
    let finished = tally::run(&Workdir::new(), &["--steps", "1"]).exits(0);
    let seed = format!("seed {}\n", finished.result()["seed"]);
    finished.says(&seed);
}
