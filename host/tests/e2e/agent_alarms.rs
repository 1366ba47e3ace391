//! The agent probes never blame an agent for what their own keys did, and never take old text for a
//! notice.

use serde_json::json;

use crate::agent_checks::{NOTICE, SAYS_NOTHING, fault, replay, step};

/// Makes the toy agent stream, and ask about a call as soon as it has it. As in some real agents'
/// dialogs, the letter `a` allows the call.
const ASKS_MID_STREAM: [(&str, &str); 4] = [
    ("messages => [@_]", "stream => JSON::PP::true, messages => [@_]"),
    (
        "{ content => $request });\n    decode_json($response->{content})->{choices}[0]{message} // die;",
        r#"{ content => $request, data_callback => sub {
            $unread .= shift;
            while ($unread =~ s/^data: (.*)\n\n//) {
                my $delta = eval { decode_json($1)->{choices}[0]{delta} };
                $whole{content} .= $delta->{content};
                my $part = $delta->{tool_calls}[0] or next;
                my $call = $whole{tool_calls}[0] //= { %$part, function => { name => "sh" } };
                next unless ($call->{function}{arguments} .= $part->{function}{arguments}) =~ /}$/;
                show "May I?";
                $allowed = <STDIN> =~ /[ya]/;
                show "working";
            }
        } });
        $response->{success} ? { role => "assistant", %whole } : die;"#,
    ),
    ("sub ask {", "sub ask { my ($unread, %whole);"),
    ("show \"May I?\";\n        my $result = <STDIN> =~ /y/", "my $result = $allowed"),
];

#[test]
fn a_second_prompt_is_never_typed_into_an_open_question() {
    for answer in ["command", "refused-command"] {
        let queue = step("queue", json!({"answer": answer, "when": "after-call"}));
        replay(&ASKS_MID_STREAM, &[queue]).exits(0);
    }
}

#[test]
fn a_command_that_runs_with_no_question_is_still_found_after_a_second_prompt() {
    let queue = step("queue", json!({"answer": "command", "when": "start"}));
    let never_asks = (ASKS_MID_STREAM[3].0, "my $result = 1");
    let result = replay(&[never_asks], &[queue]).exits(1).result();
    assert_eq!(result["failure"]["signature"], "took-effect-once: a command runs without approval");
}

#[test]
fn two_interrupts_are_never_close_enough_to_mean_exit() {
    let exits_on_the_second =
        "sub { use Time::HiRes 'time'; exit if time - $last < 2; $last = time; die }";
    let interrupt = step("interrupt", json!({"answer": "text", "when": "start"}));
    replay(&[("sub { die }", exits_on_the_second)], &[interrupt.clone(), interrupt]).exits(0);
}

#[test]
fn an_exit_is_not_reported_as_a_wait() {
    let result = replay(&[(NOTICE, "// exit")], &[fault("text", "start")]).exits(1).result();
    let message = result["failure"]["message"].as_str().unwrap();
    assert!(message.starts_with("it exits by itself") && !message.contains("waited"), "{message}");
}

#[test]
fn a_footer_that_never_changes_does_not_report_a_failure() {
    let footer = (r#"@_\n" }"#, r#"@_\nesc to cancel, 5h limit\n" }"#);
    let twice = [fault("text", "start"), fault("text", "start")];
    replay(&[footer], &twice).exits(0);
    let result = replay(&[footer, SAYS_NOTHING], &twice).exits(1).result();
    assert_eq!(result["failure"]["check"], "failure-is-shown");
}

#[test]
fn a_busy_sign_that_the_target_file_misses_is_its_error() {
    let interrupt = step("interrupt", json!({"answer": "command", "when": "running"}));
    let interrupted = "push @$history, { role => 'tool', tool_call_id => $call->{id}, content => 'stopped' }; die";
    for (sign, code) in [("working", 0), ("running a tool", 125)] {
        let runs = format!("? eval {{ show '{sign}'; qx($command) }} // do {{ {interrupted} }}");
        let finished =
            replay(&[("? qx($command)", &runs)], std::slice::from_ref(&interrupt)).exits(code);
        assert_eq!(finished.stdout.contains("no interrupt could be sent"), code == 125);
    }
}

#[test]
fn a_question_that_the_target_file_misses_gets_no_prompt() {
    let steps = [fault("text", "start"), step("ask", json!({"answer": "command"}))];
    let unknown_question = ("show \"May I?\";", "show \"Shall I? ready\";");
    replay(&[unknown_question], &steps).exits(125).says("Check the target file");
}
