//! What two failures have in common if they are the same bug: the check, and a cause that leaves
//! out ids, times and counts.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::text::{clip, first_line, on_one_line};

const CAUSE_BYTES: usize = 256;
/// How the cause of a crash ends that came once the program's window was gone.
pub const AFTER_HANG_UP: &str = " after its terminal was closed";

/// The parts of a message that vary between runs of one bug, and what replaces each.
static VARIABLE_PARTS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    [
        // The place in the probe's source, which moves with every edit.
        (r" \([^()]+:\d+\)$", ""),
        (r"\. Its (last|screen was blank).*", ""),
        // The values that a check for equality compared.
        (r"expected .*, but saw .*", "expected one value, but saw another"),
        // Words with a digit in them, with what joins them into an id, a time or a list.
        (r"\w*\d\w*(([.:-]|,? )\w*\d\w*)*", "#"),
    ]
    .map(|(pattern, replacement)| (Regex::new(pattern).expect("the pattern is valid"), replacement))
});

/// `cause` is the probe's own. Without one, the message's first line stands in, and the line that
/// says what was waited for.
pub fn signature(check: &str, cause: Option<&str>, message: &str) -> String {
    let told = || {
        let wait = message.lines().nth(1).filter(|line| line.starts_with("waited "));
        Vec::from_iter([first_line(message)].into_iter().chain(wait).map(gist)).join("; ")
    };
    match on_one_line(&cause.map_or_else(told, str::to_owned)) {
        cause if cause.is_empty() => check.to_owned(),
        cause => format!("{check}: {}", clip(&cause, CAUSE_BYTES)),
    }
}

/// Whether a signature that a target lists is that of this failure. A crash that is listed as such is
/// the same after a hang-up.
pub fn is_listed_as(signature: &str, listed: &str) -> bool {
    signature.strip_prefix(listed).is_some_and(|rest| ["", AFTER_HANG_UP].contains(&rest))
}

/// A line without its ids, times and counts.
pub fn gist(line: &str) -> String {
    VARIABLE_PARTS.iter().fold(line.to_owned(), |line, (pattern, replacement)| {
        pattern.replace_all(&line, *replacement).into_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(message: &str) -> String {
        signature("check", None, message)
    }

    #[test]
    fn ids_times_counts_and_places_make_no_difference() {
        for [a, b] in [
            [
                "root-2 is idle after 1.5 s (src/lib.rs:9)",
                "root-13 is idle after 20 s (src/a.rs:70)",
            ],
            ["lost ses_4f3aB (probe.ts:3, from probe.ts:9)", "lost ses_00zzQ (probe.ts:4)"],
            ["rows 1, 2, 3 differ\nlast screen:\none", "rows 7 differ\nlast screen:\ntwo"],
            ["expected [1], but saw []", r#"expected ["a"], but saw ["b", "c"]"#],
            ["waited 1s 5ms for it. Its screen was blank", "waited 9s for it. Its last screen:\nx"],
        ] {
            assert_eq!(of(a), of(b));
        }
    }

    #[test]
    fn other_words_are_another_bug() {
        for [a, b] in [
            ["the total is too high", "the total is too low"],
            ["it is false\nwaited 3 s for a reply", "it is false\nwaited 3 s for a title"],
            [r#"waited 3s for it to show "saved""#, r#"waited 3s for it to show "sent""#],
        ] {
            assert_ne!(of(a), of(b));
        }
    }

    #[test]
    fn the_probes_own_cause_wins() {
        assert_eq!(signature("check", Some("error 500"), "whatever"), "check: error 500");
    }
}
