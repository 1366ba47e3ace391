use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Fixture, chat};
use crate::rig::llm::Script;
use crate::rig::{Error, parse_options};
use crate::util::fixed_cases::fixed_cases;

/// Steps that may stand anywhere before a reply's end.
fn steps() -> impl Strategy<Value = Vec<Value>> {
    let step = prop_oneof![
        "(?s).*".prop_map(|text| json!({"text": text})),
        "(?s).*".prop_map(|text| json!({"reasoning": text})),
        ("[a-z]+", ".*")
            .prop_map(|(name, it)| json!({"tool_call": {"name": name, "arguments": it}})),
        Just(json!({"delay_ms": 0})),
    ];
    prop::collection::vec(step, 0..8)
}

/// All of a reply's text, from a stream or from one document.
fn text_of(body: &str, stream: bool) -> String {
    let (documents, place): (Vec<_>, _) = match stream {
        true => (body.lines().filter_map(|line| line.strip_prefix("data: ")).collect(), "delta"),
        false => (vec![body], "message"),
    };
    let content = |document: &str| {
        let document: Value = serde_json::from_str(document).unwrap();
        document["choices"][0][place]["content"].as_str().unwrap_or_default().to_owned()
    };
    documents.into_iter().filter(|document| *document != "[DONE]").map(content).collect()
}

proptest! {
    #![proptest_config(fixed_cases(64))]

    #[test]
    fn a_client_gets_a_scripts_text_unchanged(steps in steps(), stream: bool) {
        let fixture = Fixture::new(&[]);
        fixture.play(json!(steps));
        let received = fixture.post(&chat("hi", stream)).unwrap();
        let scripted: String = steps.iter().filter_map(|step| step["text"].as_str()).collect();
        prop_assert_eq!(text_of(&received.body, stream), scripted);
    }

    #[test]
    fn a_step_of_an_unknown_kind_is_refused_by_its_place(
        mut steps in steps(),
        place: prop::sample::Index,
        kind in "[A-Z]+",
    ) {
        let place = place.index(steps.len() + 1);
        steps.insert(place, json!({&kind: "x"}));
        let refused = parse_options::<Script>("script", &json!(steps).to_string()).unwrap_err();
        let names_it = |said: &str| said.contains(&format!("[{place}]")) && said.contains(&kind);
        prop_assert!(matches!(&refused, Error::Invalid(said) if names_it(said)), "{}", refused);
    }

    #[test]
    fn a_script_that_is_cut_short_is_refused(steps in steps(), cut: prop::sample::Index) {
        let whole = json!(steps).to_string();
        let start = &whole[..whole.floor_char_boundary(cut.index(whole.len()))];
        prop_assert!(matches!(parse_options::<Script>("script", start), Err(Error::Invalid(_))));
    }
}
