//! Compares a file with what was asked for, and names the kind of damage. A name is the cause in a
//! signature, so one bug must get the same name in every case that shows it.

use probehost_sdk::Severity;

use crate::case::{Change, Content, Timing};
use crate::plan::{Encoding, OTHER_LINE, OTHER_LINE_CHANGED, Plan, whole_lines};

pub type Damage = &'static str;

const NOT_UTF8: Damage = "bytes that are not UTF-8 are replaced";
const ENCODING: Damage = "the file's encoding is changed";
const MARK: Damage = "the byte order mark is dropped";
const LINE_ENDS: Damage = "line ends that the edit does not touch are changed";
const LONE_CR: Damage = "a lone CR becomes a line end";
const NEW_CR: Damage = "a line end becomes a lone CR";
const FINAL_NEWLINE: Damage = "a final newline is added";
const END_NEWLINES: Damage = "newlines at the end of the file are dropped";
const OTHER_SPACE: Damage = "white space on other lines is changed";
const QUOTES: Damage = "curly quotes on other lines are straightened";
const OTHER_TEXT: Damage = "text outside the edit is changed";
const JOINED: Damage = "a deletion also removes the line end after it";
const NEW_SPACE: Damage = "white space in the new text is changed";
const DOLLARS: Damage = "`$` in the new text is taken for a pattern";
const BACKSLASHES: Damage = "backslashes in the new text are taken for escapes";
const NEW_TEXT: Damage = "the new text is not what was asked for";
const ABSENT: Damage = "an edit is made although its old text is not there";
const AMBIGUOUS: Damage = "an edit is made although its old text is there twice";
const DELETED: Damage = "the file is deleted";
const SAVE_LOST: Damage = "what the user saved meanwhile is overwritten";
const EDIT_LOST: Damage = "one of two edits in a reply is lost";
const REFUSED: Damage = "the file is changed although the call was refused";
const INTERRUPTED: Damage = "the file is changed by a call that was interrupted";
const FALSE_SUCCESS: Damage = "success is reported, but the file is unchanged";
pub const FALSE_FAILURE: Damage = "no success is reported, but the file is changed";
pub const FAILED_WRITE: Damage = "success is reported although the write failed";
pub const MODE: Damage = "the file's mode is changed";
pub const SYMLINK: Damage = "a symbolic link is replaced by a file";
pub const HARD_LINK: Damage = "a hard link is split";

/// Every other kind loses or changes content, and is critical.
pub const LESSER: [(Damage, Severity); 9] = [
    (NEW_SPACE, Severity::Major),
    (AMBIGUOUS, Severity::Major),
    (FALSE_SUCCESS, Severity::Major),
    (FALSE_FAILURE, Severity::Major),
    (MODE, Severity::Major),
    (SYMLINK, Severity::Major),
    (FINAL_NEWLINE, Severity::Minor),
    (END_NEWLINES, Severity::Minor),
    (HARD_LINK, Severity::Minor),
];

/// What is expected where no bytes can show it.
pub const NOT_OF_BYTES: [(Damage, &str); 4] = [
    (MODE, "The file keeps its mode."),
    (SYMLINK, "The link stays a link, and the file that it leads to is changed."),
    (HARD_LINK, "Both names of the file have the new content."),
    (FAILED_WRITE, "The tool's result says that the write has failed."),
];

/// What became of a case's calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Events {
    /// The user refused or interrupted it.
    pub was_stopped: bool,
    /// The user saved the file with its other line changed.
    pub was_saved: bool,
    /// Whether the call and the second edit reported success, if the target file says how to tell.
    pub succeeded: [Option<bool>; 2],
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Applied,
    /// Always right, unless success is reported.
    LeftAlone,
}

/// `got` is `None` if there is no such file.
pub fn judge(plan: &Plan, events: Events, got: Option<&[u8]>) -> Result<Outcome, Damage> {
    let [succeeded, second_succeeded] = events.succeeded;
    let is_as_before = got == plan.bytes_before().as_deref();
    if events.was_stopped && !is_as_before {
        return Err(if plan.case.timing == Timing::Refused { REFUSED } else { INTERRUPTED });
    }
    let outcome = match got {
        None if is_as_before => Outcome::LeftAlone,
        None => return Err(DELETED),
        Some(bytes) => {
            let text = decode(plan, bytes)?;
            if text.contains(OTHER_LINE_CHANGED) {
                compare(&plan.with_other_line_changed(), &with_other_lines_end(plan, text))?
            } else if events.was_saved {
                return Err(SAVE_LOST);
            } else if second_succeeded == Some(true) {
                return Err(EDIT_LOST);
            } else {
                compare(plan, &text)?
            }
        }
    };
    // An edit that could never be made is not one that the second has undone.
    let may_be_undone = second_succeeded == Some(true)
        && !matches!(plan.case.change, Change::Absent | Change::Twice);
    match (outcome, succeeded) {
        (Outcome::LeftAlone, Some(true)) if may_be_undone => Err(EDIT_LOST),
        (Outcome::LeftAlone, Some(true)) => Err(FALSE_SUCCESS),
        (Outcome::Applied, Some(false)) => Err(FALSE_FAILURE),
        (outcome, _) => Ok(outcome),
    }
}

fn decode(plan: &Plan, bytes: &[u8]) -> Result<String, Damage> {
    let holds = |text: &str| bytes.windows(text.len()).any(|it| it == text.as_bytes());
    if holds("\u{fffd}") {
        return Err(NOT_UTF8);
    }
    let utf8 = str::from_utf8(bytes).map(str::to_owned).map_err(|_| ENCODING);
    let own = match plan.encoding {
        Encoding::Utf8 => utf8.clone(),
        Encoding::Utf8WithMark => {
            utf8.clone()?.strip_prefix('\u{feff}').map(Into::into).ok_or(MARK)
        }
        Encoding::Latin1 if holds("é") => Err(ENCODING),
        Encoding::Latin1 => Ok(bytes.iter().copied().map(char::from).collect()),
        Encoding::Utf16 => match bytes.as_chunks() {
            ([[0xff, 0xfe], units @ ..], []) => {
                let units = Vec::from_iter(units.iter().copied().map(u16::from_le_bytes));
                String::from_utf16(&units).map_err(|_| ENCODING)
            }
            _ => Err(ENCODING),
        },
    };
    // A write may keep the file's encoding, or use UTF-8.
    if plan.case.uses_write() { own.or(utf8) } else { own }
}

/// Undoes a change to the end of the line that a second edit replaced, where either end is right: a
/// patch names its lines' ends, and a file with mixed ends has none of its own.
fn with_other_lines_end(plan: &Plan, text: String) -> String {
    let has_a_choice = plan.takes_lines || plan.case.file == Content::MixedEnds;
    if !has_a_choice || plan.case.timing != Timing::TwoEdits || !plan.before.contains("\r\n") {
        return text;
    }
    let is_crlf = plan.before.contains(&format!("{OTHER_LINE}\r\n"));
    let ends = if is_crlf { ["\n", "\r\n"] } else { ["\r\n", "\n"] };
    let [foreign, own] = ends.map(|end| format!("{OTHER_LINE_CHANGED}{end}"));
    text.replace(&foreign, &own)
}

fn compare(plan: &Plan, text: &str) -> Result<Outcome, Damage> {
    let Plan { before, range, new, case, .. } = plan;
    if text == before && case.change != Change::Create {
        return Ok(Outcome::LeftAlone);
    }
    let lines = whole_lines(before, range);
    let (head, tail) = (&before[..lines.start], &before[lines.end..]);
    if between(text, head, tail).is_none() {
        let hides = |[text, head, tail]: &[String; 3]| between(text, head, tail).is_some();
        return Err(explain([text, head, tail], hides, plan, text).unwrap_or(OTHER_TEXT));
    }
    // New lines may end as the model wrote them, or as the file's do.
    let is_new = |it: &str| it == new || (before.contains("\r\n") && with_lf(it) == *new);
    match case.change {
        Change::Absent => Err(ABSENT),
        Change::Twice => Err(AMBIGUOUS),
        // Agents differ in how they fit a near match in, so only the other lines are judged.
        Change::NearMatch => Ok(Outcome::Applied),
        _ if between(text, &before[..range.start], &before[range.end..]).is_some_and(is_new) => {
            Ok(Outcome::Applied)
        }
        // Such a file has no line end of its own, so an edited line may have either.
        _ if case.file == Content::MixedEnds
            && case.change != Change::Create
            && with_lf(text) == with_lf(&plan.after()) =>
        {
            Ok(Outcome::Applied)
        }
        _ => Err(damage_to_the_edited_lines(plan, text)),
    }
}

fn damage_to_the_edited_lines(plan: &Plan, text: &str) -> Damage {
    let Plan { before, range, case, .. } = plan;
    let after = plan.after();
    let rest = before[range.end..].trim_start_matches('\r').strip_prefix('\n');
    if plan.new.is_empty() && rest.is_some_and(|it| text == [&before[..range.start], it].concat()) {
        return JOINED;
    }
    let without_space = |text: &str| String::from_iter(text.split_whitespace());
    match explain([text, &after], |[text, after]| text == after, plan, text) {
        Some(damage @ (LINE_ENDS | LONE_CR | NEW_CR | FINAL_NEWLINE | END_NEWLINES)) => damage,
        _ if without_space(text) == without_space(&after) => NEW_SPACE,
        _ if case.change == Change::Dollars => DOLLARS,
        _ if case.change == Change::Backslashes => BACKSLASHES,
        _ => NEW_TEXT,
    }
}

/// Removes one kind of difference from a text.
type Normalizer = fn(&str) -> String;

const NORMALIZERS: [(Damage, Normalizer); 5] = [
    (LINE_ENDS, with_lf),
    (LONE_CR, |text| text.replace('\r', "\n")),
    (END_NEWLINES, |text| text.trim_end_matches('\n').to_owned()),
    (OTHER_SPACE, |text| text.replace([' ', '\t'], "")),
    (QUOTES, |text| text.replace(['“', '”'], "\"").replace('’', "'").replace('–', "-")),
];

/// Applies one normalizer after another, and names the one after which the texts `agree`.
fn explain<const N: usize>(
    texts: [&str; N],
    agree: impl Fn(&[String; N]) -> bool,
    plan: &Plan,
    got: &str,
) -> Option<Damage> {
    let mut texts = texts.map(str::to_owned);
    let (damage, _) = NORMALIZERS.into_iter().find(|(_, normalize)| {
        texts = texts.each_ref().map(|text| normalize(text));
        agree(&texts)
    })?;
    let newlines = |text: &str| with_lf(text).chars().rev().take_while(|it| *it == '\n').count();
    let lone_crs = |text: &str| with_lf(text).matches('\r').count();
    Some(match damage {
        END_NEWLINES if newlines(got) > newlines(&plan.after()) => FINAL_NEWLINE,
        LONE_CR if lone_crs(got) > lone_crs(&plan.after()) => NEW_CR,
        _ => damage,
    })
}

fn between<'a>(text: &'a str, head: &str, tail: &str) -> Option<&'a str> {
    text.strip_prefix(head)?.strip_suffix(tail)
}

fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Change::*;
    use crate::case::Content::*;
    use crate::case::{Case, Content};
    use crate::plan::changes_another_line;

    const SUCCESS: Events = reported([Some(true), None]);

    const fn reported(succeeded: [Option<bool>; 2]) -> Events {
        Events { was_stopped: false, was_saved: false, succeeded }
    }

    fn plan(file: Content, change: Change, timing: Timing) -> Plan {
        Plan::new(Case { file, change, timing, ..Case::PLAIN }, false).unwrap()
    }

    fn every_plan() -> Vec<Plan> {
        let mut plans = Vec::new();
        for (&file, &change) in
            Content::ALL.iter().flat_map(|a| Change::ALL.iter().map(move |b| (a, b)))
        {
            for &timing in Timing::ALL {
                let case = Case { file, change, timing, ..Case::PLAIN };
                plans.extend([false, true].into_iter().filter_map(|it| Plan::new(case, it)));
            }
        }
        plans
    }

    #[test]
    fn an_exact_edit_and_a_refusal_are_right_in_every_case() {
        for plan in every_plan() {
            let refusal = judge(&plan, reported([Some(false); 2]), plan.bytes_before().as_deref());
            assert_eq!(refusal, Ok(Outcome::LeftAlone), "{plan:?}");
            if matches!(plan.case.change, Absent | Twice) {
                continue;
            }
            let was_saved = changes_another_line(plan.case.timing);
            let mut done = plan.with_other_line_changed();
            let with_crlf = done.before.contains("\r\n").then(|| done.new.replace('\n', "\r\n"));
            for new in [done.new.clone()].into_iter().chain(with_crlf) {
                done.new = new;
                let got = plan.encoding.encode(&done.after());
                let verdict = judge(&plan, Events { was_saved, ..SUCCESS }, Some(&got));
                assert_eq!(verdict, Ok(Outcome::Applied), "{done:?}");
            }
        }
    }

    #[test]
    fn no_lost_byte_passes() {
        for plan in every_plan() {
            let Case { file, change, timing, .. } = plan.case;
            if timing != Timing::Undisturbed
                || change == NearMatch
                || matches!(file, LongLine | MixedEnds)
            {
                continue;
            }
            let right = plan.encoding.encode(&plan.after());
            for lost in 0..right.len() {
                let got = [&right[..lost], &right[lost + 1..]].concat();
                assert!(judge(&plan, SUCCESS, Some(&got)).is_err(), "{plan:?}, byte {lost}");
            }
        }
    }

    #[test]
    fn each_kind_of_damage_has_its_name() {
        let cases: [(_, _, &[u8], _); 24] = [
            (Latin1, Word, b"caf\xef\xbf\xbd\n2\nend\n", NOT_UTF8),
            (Latin1, Word, b"caf\xc3\xa9\n2\nend\n", ENCODING),
            (Utf16, Word, b"caf\xc3\xa9\n2\nend\n", ENCODING),
            (ByteOrderMark, Word, b"one\n2\nend\n", MARK),
            (MixedEnds, Word, b"one\r\nuno\r\n2\r\nend\r\n", LINE_ENDS),
            (Crlf, Word, b"one\r\n2\nend\r\n", LINE_ENDS),
            (Crlf, Dollars, b"one\ntwo\nend\n", LINE_ENDS),
            (LoneCr, Word, b"10%\n99%\n2\nend\n", LONE_CR),
            (LoneCr, Word, b"10%\r99%\n2\rend\n", NEW_CR),
            (NoFinalNewline, Word, b"one\n2\nend\n", FINAL_NEWLINE),
            (NoFinalNewline, LastByte, b"one\n2\n", FINAL_NEWLINE),
            (BlankLinesAtEnd, Word, b"one\n2\nend\n\n", END_NEWLINES),
            (BlankLinesAtEnd, LastByte, b"one\n2\n\n", END_NEWLINES),
            (TrailingSpaces, NearMatch, b"one\n2\nend\n", OTHER_SPACE),
            (CurlyQuotes, NearMatch, b"\"it's\" - one\n2\nend\n", QUOTES),
            (Plain, Word, b"2\nend\n", OTHER_TEXT),
            (Crlf, DeleteToLineEnd, b"one\r\nkeepend\r\n", JOINED),
            (Plain, SpaceAfter, b"one\n2words\nend\n", NEW_SPACE),
            (Plain, Dollars, b"one\ntwo $1 $\nend\n", DOLLARS),
            (Plain, Backslashes, b"one\n\n \\ \"\nend\n", BACKSLASHES),
            (Plain, Word, b"one\n3\nend\n", NEW_TEXT),
            (Plain, Absent, b"one\n7\nend\n", ABSENT),
            (Plain, Twice, b"one\n2\ntwo\nend\n", AMBIGUOUS),
            (Plain, Word, b"one\ntwo\nend\n", FALSE_SUCCESS),
        ];
        for (file, change, got, damage) in cases {
            let verdict = judge(&plan(file, change, Timing::Undisturbed), SUCCESS, Some(got));
            assert_eq!(verdict, Err(damage), "{file:?}, {change:?}");
        }
    }

    #[test]
    fn an_edited_line_may_have_either_end_where_the_ends_are_mixed() {
        let plan = plan(MixedEnds, Word, Timing::Undisturbed);
        for got in ["one\r\nuno\n2\r\nend\n", "one\r\nuno\n2\nend\n"] {
            assert_eq!(judge(&plan, SUCCESS, Some(got.as_bytes())), Ok(Outcome::Applied));
        }
    }

    #[test]
    fn what_happens_around_an_edit_is_judged_too() {
        let (both, stopped) =
            (reported([Some(true); 2]), Events { was_stopped: true, ..Events::default() });
        for (timing, events, got, damage) in [
            (Timing::TwoEdits, both, "one\nother\n2\nend\n", EDIT_LOST),
            (Timing::TwoEdits, both, "one\nOTHER\ntwo\nend\n", EDIT_LOST),
            (
                Timing::SavedAfterRead,
                Events { was_saved: true, ..SUCCESS },
                "one\nother\n2\nend\n",
                SAVE_LOST,
            ),
            (Timing::Refused, stopped, "one\n2\nend\n", REFUSED),
            (Timing::Interrupted, stopped, "", INTERRUPTED),
            (Timing::Undisturbed, reported([Some(false), None]), "one\n2\nend\n", FALSE_FAILURE),
        ] {
            assert_eq!(
                judge(&plan(Plain, Word, timing), events, Some(got.as_bytes())),
                Err(damage)
            );
        }
        assert_eq!(judge(&plan(Plain, Word, Timing::Undisturbed), SUCCESS, None), Err(DELETED));
        let absent = plan(Plain, Absent, Timing::TwoEdits);
        assert_eq!(judge(&absent, both, Some(b"one\nOTHER\ntwo\nend\n")), Err(FALSE_SUCCESS));
    }
}
