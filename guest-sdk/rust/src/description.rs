//! What a probe says about itself, so that the host can check `--set`, list coverage that no run
//! reached, and pick, replay and shrink steps without running any of the probe's logic.

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::Hunt;
use crate::encode::{Object, strings};

/// A probe's name, target, parameters and gauntlet.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Description(Object);

impl Description {
    /// `summary` is one sentence that states the right behaviour.
    pub fn new(name: &str, summary: &str) -> Self {
        Self(Object::default().with("version", 2).with("name", name).with("summary", summary))
    }

    /// Names a built-in target, or one that the operator passes with `--target`. Without one, the
    /// probe can start nothing.
    pub fn target(self, name: &str) -> Self {
        Self(self.0.with("target", name))
    }

    /// Declares something that `--set` can change.
    pub fn parameter(self, parameter: Parameter) -> Self {
        Self(self.0.with_item("parameters", parameter))
    }

    /// Declares points that [`Probe::cover`](crate::Probe::cover) may count.
    pub fn coverage(self, points: &[&str]) -> Self {
        Self(points.iter().fold(self.0, |object, point| object.with_item("coverage", point)))
    }

    /// Names general checks of the host, such as `history-is-valid`, that fail this probe's runs.
    pub fn checks(self, names: &[&str]) -> Self {
        Self(names.iter().fold(self.0, |object, name| object.with_item("checks", name)))
    }

    /// Says in a sentence what one of the probe's own checks expects. A bug report quotes it.
    pub fn expects(self, check: &str, sentence: &str) -> Self {
        Self(self.0.with_entry("expects", check, sentence))
    }

    /// The same, for only those failures whose cause holds `text`. The longest such text wins.
    pub fn expects_when(self, check: &str, text: &str, sentence: &str) -> Self {
        self.expects(&format!("{check}: {text}"), sentence)
    }

    /// Says how much a failure of `check` matters. The default is [`Severity::Major`].
    pub fn severity(self, check: &str, severity: Severity) -> Self {
        Self(self.0.with_entry("severity", check, severity))
    }

    /// The same, for only those failures whose cause holds `text`. The longest such text wins.
    pub fn severity_when(self, check: &str, text: &str, severity: Severity) -> Self {
        self.severity(&format!("{check}: {text}"), severity)
    }

    /// Says that `check` compares bytes with a known answer, so that one failure is a finding even if
    /// no replay shows it. A failure of any other check must come back.
    pub fn hard_evidence(self, check: &str) -> Self {
        Self(self.0.with_item("hard_evidence", check))
    }

    /// Says how `probehost hunt` uses the probe.
    pub fn hunt(self, hunt: Hunt) -> Self {
        Self(self.0.with("hunt", hunt))
    }

    /// Refuses a run that is not confined, for a probe whose keys could run any command.
    pub fn needs_isolation(self) -> Self {
        Self(self.0.with("needs_isolation", true))
    }

    /// Says whether `probehost sweep` may plant faults before the first mark.
    pub fn sweep_set_up(self, allowed: bool) -> Self {
        Self(self.0.with("sweep_set_up", allowed))
    }

    /// Declares the actions that [`Probe::next_step`](crate::Probe::next_step) picks from.
    pub fn gauntlet(self, gauntlet: Gauntlet) -> Self {
        Self(self.0.with("gauntlet", gauntlet))
    }
}

/// How much a failure matters. A hunt orders its findings by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Data is lost or damaged, something runs that was not allowed, or text acts on the terminal.
    Critical,
    /// A crash, a hang, a broken session or a wrong outcome.
    Major,
    /// Anything else.
    Minor,
}

/// A typed setting with a default, read with [`Probe::parameter`](crate::Probe::parameter).
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Parameter(Object);

impl Parameter {
    /// `true` or `false`.
    pub fn bool(name: &str, default: bool, summary: &str) -> Self {
        Self(typed(name, "bool").with("default", default).with("summary", summary))
    }

    /// A whole number.
    pub fn integer(name: &str, default: i64, summary: &str) -> Self {
        Self(typed(name, "integer").with("default", default).with("summary", summary))
    }

    /// Any text.
    pub fn string(name: &str, default: &str, summary: &str) -> Self {
        Self(typed(name, "string").with("default", default).with("summary", summary))
    }

    /// One of `choices`. The first is the default.
    pub fn choice(name: &str, choices: &[&str], summary: &str) -> Self {
        let choice = typed(name, "choice").with("choices", choices);
        Self(choice.with("default", choices.first()).with("summary", summary))
    }
}

/// The actions of a seeded state machine.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Gauntlet(Object);

impl Gauntlet {
    /// A gauntlet of this many steps, unless `--steps` says otherwise.
    pub fn new(steps: u32) -> Self {
        Self(Object::default().with("steps", steps))
    }

    /// Declares an action.
    pub fn action(self, action: Action) -> Self {
        Self(self.0.with_item("actions", action))
    }

    /// Adds a step to the story: the steps that a run takes in place of rolled ones, as far as they are
    /// on offer. `arguments` is an object.
    pub fn then(self, action: &str, arguments: serde_json::Value) -> Self {
        Self(self.0.with_item(
            "story",
            Object::default().with("action", action).with("arguments", arguments),
        ))
    }

    /// Says that the probe chooses its steps from what it sees; see [`Probe::propose`](crate::Probe::propose).
    pub fn guided(self) -> Self {
        Self(self.0.with("guided", true))
    }

    /// Names the action after which nothing that came before matters.
    pub fn reset(self, action: &str) -> Self {
        Self(self.0.with("reset", action))
    }

    /// Says that no step relies on an earlier one, so that a failing step is first tried alone.
    pub fn independent(self) -> Self {
        Self(self.0.with("independent", true))
    }

    /// Names the action that is always the final step.
    pub fn last(self, action: &str) -> Self {
        Self(self.0.with("last", action))
    }
}

/// One kind of step. Shrinking moves each argument towards its first choice or its lowest number.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Action(Object);

impl Action {
    /// `words` tell a step to a person, with arguments in braces: `{user} opens {file}`.
    pub fn new(name: &str, words: &str) -> Self {
        Self(Object::default().with("name", name).with("words", words)).weight(1)
    }

    /// Tells a step in a finding's title, as a clause that follows "when": `{file} is opened`.
    pub fn trigger(self, clause: &str) -> Self {
        Self(self.0.with("trigger", clause))
    }

    /// How often it is picked, against the others on offer. Each seed scales it. The default is 1.
    pub fn weight(self, weight: u32) -> Self {
        Self(self.0.with("weight", weight))
    }

    /// Lets some seeds leave the action out altogether.
    pub fn optional(self) -> Self {
        Self(self.0.with("optional", true))
    }

    /// Keeps shrinking from changing its arguments. It may still delete the step.
    pub fn fixed(self) -> Self {
        Self(self.0.with("fixed", true))
    }

    /// Says that its step comes before the program's start, where a bug report then puts it.
    pub fn prepares(self) -> Self {
        Self(self.0.with("prepares", true))
    }

    /// Names the plainer action that a step amounts to if it has [no effect](crate::Probe::no_effect).
    /// That action gets the arguments of the same names. Without one, reports leave such a step out.
    pub fn fallback(self, action: &str) -> Self {
        Self(self.0.with("fallback", action))
    }

    /// Adds an argument that is one of `choices`, the simplest first.
    pub fn choice(self, name: &str, choices: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.argument(typed(name, "choice").with("choices", strings(choices)))
    }

    /// The same, where each choice is an id for traces and a phrase for reports. A phrase can then
    /// change without breaking stored traces.
    pub fn choice_in_words(self, name: &str, choices: &[(&str, &str)]) -> Self {
        let ids = typed(name, "choice").with("choices", strings(choices.iter().map(|it| it.0)));
        self.argument(choices.iter().fold(ids, |it, (id, words)| it.with_entry("words", id, words)))
    }

    /// Says that the traces of earlier builds hold `old` where `argument` now has the choice `new`.
    ///
    /// # Panics
    ///
    /// If the argument has not been added.
    pub fn renamed(mut self, argument: &str, old: &str, new: &str) -> Self {
        let mut arguments = self.0.entry("arguments").as_array_mut().into_iter().flatten();
        let found = arguments.find(|it| it["name"] == argument);
        found.expect("`renamed` follows its argument")["renamed"][old] = new.into();
        self
    }

    /// Adds an argument that is a number in `range`.
    pub fn integer(self, name: &str, range: RangeInclusive<i64>) -> Self {
        self.argument(typed(name, "integer").with("min", range.start()).with("max", range.end()))
    }

    /// The same, for a number that shrinking moves towards `simplest`.
    pub fn integer_near(self, name: &str, range: RangeInclusive<i64>, simplest: i64) -> Self {
        self.argument(
            typed(name, "integer")
                .with("min", range.start())
                .with("max", range.end())
                .with("simplest", simplest),
        )
    }

    /// Adds an argument that is any text. An offer lists its values.
    pub fn text(self, name: &str) -> Self {
        self.argument(typed(name, "text"))
    }

    /// Adds an argument that names what the step creates: `file` gets `file-1`, `file-2` and so on.
    pub fn creates(self, name: &str) -> Self {
        self.argument(typed(name, "new"))
    }

    /// Adds an argument that names something created earlier. Each offer lists its allowed values.
    pub fn reference(self, name: &str) -> Self {
        self.argument(typed(name, "reference"))
    }

    fn argument(self, argument: Object) -> Self {
        Self(self.0.with_item("arguments", argument))
    }
}

fn typed(name: &str, kind: &str) -> Object {
    Object::default().with("name", name).with("type", kind)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_description_has_the_shape_that_the_wit_gives() {
        let open = Action::new("open", "{user} opens {file}").weight(4).optional();
        let open = open.reference("user").creates("file").choice("mode", ["r", "w"]);
        let description = Description::new("files", "Files open.")
            .target("editor")
            .parameter(Parameter::choice("expect", &["fix", "bug"], "Which."))
            .coverage(&["opened"])
            .gauntlet(Gauntlet::new(40).action(open.integer("line", 1..=9)).last("open"));
        let expected = json!({
            "version": 2, "name": "files", "summary": "Files open.", "target": "editor",
            "parameters": [{"name": "expect", "summary": "Which.", "type": "choice",
                "choices": ["fix", "bug"], "default": "fix"}],
            "coverage": ["opened"],
            "gauntlet": {"steps": 40, "last": "open", "actions": [
                {"name": "open", "words": "{user} opens {file}", "weight": 4, "optional": true,
                 "arguments": [
                    {"name": "user", "type": "reference"},
                    {"name": "file", "type": "new"},
                    {"name": "mode", "type": "choice", "choices": ["r", "w"]},
                    {"name": "line", "type": "integer", "min": 1, "max": 9}]}]}});
        assert_eq!(json!(description), expected);
    }

    #[test]
    fn severities_hunts_and_worded_choices_have_the_shape_that_the_wit_gives() {
        let open = Action::new("open", "open to {mode}").choice_in_words("mode", &[("r", "read")]);
        let description = json!(
            Description::new("files", "Files open.")
                .severity("opens", Severity::Minor)
                .severity_when("opens", "emptied", Severity::Critical)
                .hunt(Hunt::sweep(&["model"]).needs("agent").unless("server"))
                .gauntlet(Gauntlet::new(1).action(open.renamed("mode", "reading", "r")))
        );
        assert_eq!(
            description["severity"],
            json!({"opens": "minor", "opens: emptied": "critical"})
        );
        assert_eq!(
            description["hunt"],
            json!({"method": "sweep", "links": ["model"], "needs": ["agent"], "unless": ["server"]})
        );
        assert_eq!(
            description["gauntlet"]["actions"][0]["arguments"][0],
            json!({"name": "mode", "type": "choice", "choices": ["r"], "words": {"r": "read"},
                "renamed": {"reading": "r"}})
        );
    }
}
