//! Trouble that is not the program's.

use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::failure_of;
use crate::harness::{Finish, Harness, descendants, error_of};
use crate::support::{Workdir, fixture};

const WAITS: [&str; 2] = ["act=judge-wait", "act=judge-eventually"];

#[test]
fn a_pause_of_the_machine_counts_against_no_wait_and_no_time_limit() {
    // Each short sleep ends with the pause, so the answer comes well after it.
    let tui = "tui=echo ready; for beat in $(seq 20); do sleep 0.1; done; echo answer; cat";
    let pause = |act| {
        let harness = Harness::new();
        let mut command = harness.mischief(&[tui, act, "with=answer", "patience=6"]);
        let (running, _) = harness.begin(command.args(["--timeout", "8s"]));
        let signal = |signal| {
            for process in [vec![running.id()], descendants(running.id())].concat() {
                let _ = kill(Pid::from_raw(process as i32), signal);
            }
        };
        signal(Signal::SIGSTOP);
        thread::sleep(Duration::from_secs(8));
        signal(Signal::SIGCONT);
        running.finish().exits(0).says("the run stood still for");
    };
    thread::scope(|scope| {
        WAITS.map(|act| scope.spawn(move || pause(act))).map(|it| it.join().unwrap())
    });
}

#[test]
fn a_starved_target_is_told_from_an_idle_one() {
    let failure = |script: &str| {
        let tui = format!("tui={script} echo ready; cat");
        let result =
            Harness::new().mischief(&[&tui, WAITS[0], "with=answer", "patience=3"]).finish();
        failure_of(&result.exits(1).result()).to_owned()
    };
    let one_core = "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')";
    let spin = "sh -c 'while :; do :; done' &";
    let starved = failure(&format!("{one_core} {spin} {one_core} nice -n 10 {spin}"));
    assert!(starved.contains("starved of CPU") && starved.contains("--jobs"), "{starved}");
    assert!(!failure("").contains("starved"));
}

#[test]
fn a_wait_that_runs_out_after_a_request_with_no_route_is_the_probes_mistake() {
    let ask = "perl ask.pl POST $MODEL/chat/completions";
    let run =
        |tui: &str, act| Harness::new().mischief(&[tui, act, "with=answer", "patience=2"]).finish();
    let before = format!("tui={ask}; echo ready; cat");
    for act in WAITS {
        let result = run(&before, act).exits(125).result();
        let first_line = error_of(&result).lines().next().unwrap().to_owned();
        assert!(first_line.contains("“an unforeseen question”) matches no route"), "{first_line}");
    }
    run(&before, "act=judge-seen").exits(1).says("there is no answer");
    run("tui=perl ask.pl GET $MODEL/nothing; echo ready; cat", WAITS[0]).exits(1);
}

#[test]
fn text_is_found_across_a_wrap_only_by_the_wait_that_says_so() {
    let tui = "tui=printf '│ one two │\\n│ three   │\\nready'; cat";
    let run = |act| Harness::new().mischief(&[tui, act, "with=one two three"]).finish();
    run("act=judge-wrapped").exits(0);
    run(WAITS[0]).exits(1);
}

#[test]
fn a_changed_api_is_an_error_in_both_sdks() {
    let workdir = Workdir::new();
    let server = r#"
        use IO::Socket::INET;
        my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ARGV[0]", Listen => 16);
        while (my $client = $listener->accept) {
            my $request = <$client> or next;
            my $length = 0;
            while (<$client>) { $length = $1 if /^content-length: (\d+)/i; last if /^\r$/ }
            read $client, my $body, $length;
            my $type = $request =~ m[/event] ? "text/event-stream" : "application/json";
            print $client "HTTP/1.1 200 OK\r\nContent-Type: $type\r\n\r\n", '{"data": {"uid": "1"}}';
        }"#;
    let command = format!("['perl', '-e', '''{server}''', '{{port}}']");
    workdir.write(
        "changed.toml",
        format!("version = 1\nname = 'opencode'\n[server]\ncommand = {command}"),
    );
    for (name, says) in
        [("opencode_sdk", "missing field `id`"), ("opencode_sdk_ts", "`body.data.id` is missing")]
    {
        workdir.run(&fixture(name), &["--target", "changed.toml"]).exits(125).says(says);
    }
}
