//! The reply, and what stdout must make of it.

use probehost_sdk::Value;

/// Plain words in short paragraphs, which no renderer changes. Each number is there once.
pub fn reply(bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text += &format!("The kestrel hovers over field{} and waits.\n\n", text.len());
    }
    text + "Then it dives."
}

/// What is wrong with stdout. `reply` is given if the turn succeeded.
pub fn flaw(stdout: &str, reply: Option<&String>, is_json: bool) -> Option<&'static str> {
    let texts = if is_json { strings(stdout) } else { Some(vec![stdout.to_owned()]) };
    let holds = |reply: &String, texts: &[String]| {
        let squeezed = |text: &str| String::from_iter(text.split_whitespace());
        squeezed(&texts.concat()).contains(&squeezed(reply))
    };
    match (reply, texts) {
        (Some(reply), Some(texts)) if holds(reply, &texts) => None,
        // A document that is cut off does not parse either, and that is the same bug.
        (Some(_), Some(_)) => Some("the reply is cut off or missing"),
        (Some(_), None) if !stdout.trim_end().ends_with(['}', ']']) => {
            Some("the reply is cut off or missing")
        }
        (_, None) => Some("the output is not JSON"),
        (None, Some(_)) => None,
    }
}

/// Every string in one JSON document, or in one document on each line.
fn strings(stdout: &str) -> Option<Vec<String>> {
    let lines = || {
        stdout.lines().filter(|it| !it.trim().is_empty()).map(str::parse).collect::<Result<_, _>>()
    };
    let mut unread: Vec<Value> = stdout.parse().map(|it| vec![it]).or_else(|_| lines()).ok()?;
    let mut strings = Vec::new();
    while let Some(value) = unread.pop() {
        match value {
            Value::String(text) => strings.push(text),
            Value::Array(items) => unread.extend(items),
            Value::Object(keys) => unread.extend(keys.into_values()),
            _ => {}
        }
    }
    strings.reverse();
    Some(strings)
}

#[cfg(test)]
mod tests {
    use probehost_sdk::json;

    use super::*;

    #[test]
    fn wrapped_text_and_json_lines_are_whole_and_their_halves_are_not() {
        let reply = reply(100);
        let lines = format!("{}\n{}\n", json!({"type": "start"}), json!({"parts": [reply]}));
        for (stdout, is_json) in [(reply.replace(' ', "\n"), false), (lines, true)] {
            assert_eq!(flaw(&stdout, Some(&reply), is_json), None);
            let half = &stdout[..stdout.len() / 2];
            assert_eq!(flaw(half, Some(&reply), is_json), Some("the reply is cut off or missing"));
        }
    }

    #[test]
    fn after_a_failure_json_may_be_absent_but_not_broken() {
        assert_eq!(flaw("", None, true), None);
        assert_eq!(flaw("Error: 400", None, true), Some("the output is not JSON"));
    }
}
