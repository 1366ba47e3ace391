//! The actions that a gauntlet declares. Knowing them without running the probe lets the host refuse
//! a bad trace early, tell steps in words, and simplify arguments.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::Step;

/// No person is quicker than this.
const SHORTEST_WAIT_TOLD_MS: u32 = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gauntlet {
    /// How many steps a run takes unless `--steps` says otherwise.
    pub steps: u32,
    /// The action that ends every run.
    pub last: Option<String>,
    pub actions: Vec<Action>,
    /// If there is one, a run takes these steps in place of rolled ones, as far as they are on offer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub story: Vec<Step>,
    /// The action after which nothing that came before matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reset: Option<String>,
    /// Whether no step relies on an earlier one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub independent: bool,
    /// Whether the probe proposes steps from what it sees, so that a seed alone does not repeat a run.
    #[serde(default)]
    pub guided: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Action {
    pub name: String,
    /// A phrase in which `{argument}` stands for that argument's value.
    pub words: Option<String>,
    /// The same as a clause that follows "when" in a finding's title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trigger: Option<String>,
    pub weight: u32,
    /// Whether a seed may leave this action out altogether.
    #[serde(default)]
    pub optional: bool,
    /// Whether shrinking must leave its arguments as they are.
    #[serde(default)]
    pub fixed: bool,
    /// Whether its step comes before the program's start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prepares: bool,
    /// The plainer action that a step of this one amounts to if it has no effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    #[serde(default)]
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    /// How to tell each choice to a person. Traces hold the choice itself, so these may change.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub words: BTreeMap<String, String>,
    /// For each value that traces of an earlier build hold, the choice that it is now.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<String, String>,
    #[serde(flatten)]
    pub domain: Domain,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum Domain {
    /// The simplest comes first.
    Choice { choices: Vec<String> },
    Integer {
        min: i32,
        max: i32,
        /// What shrinking moves towards, if not `min`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        simplest: Option<i32>,
    },
    /// Any text. The host cannot make one up, so an offer lists the values or the probe proposes the step.
    Text,
    /// Names something that the step creates.
    New,
    /// Names something that exists.
    Reference,
}

impl Domain {
    pub fn admits(&self, value: &Value) -> bool {
        match self {
            Self::Choice { choices } => choices.iter().any(|choice| value == choice),
            Self::Integer { min, max, .. } => {
                value.as_i64().is_some_and(|it| (i64::from(*min)..=i64::from(*max)).contains(&it))
            }
            Self::Text => value.is_string(),
            Self::New | Self::Reference => value.as_str().is_some_and(|name| !name.is_empty()),
        }
    }

    fn expectation(&self) -> String {
        match self {
            Self::Choice { choices } => format!("one of {}", choices.join(", ")),
            Self::Integer { min, max, .. } => format!("an integer from {min} to {max}"),
            Self::Text => "text".to_owned(),
            Self::New | Self::Reference => "a name".to_owned(),
        }
    }
}

impl Action {
    pub fn argument(&self, name: &str) -> Result<&Argument> {
        self.arguments.iter().find(|argument| argument.name == name).with_context(|| {
            let names: Vec<_> = self.arguments.iter().map(|it| it.name.as_str()).collect();
            format!("`{}` has no argument `{name}`; it has [{}]", self.name, names.join(", "))
        })
    }
}

impl Gauntlet {
    pub fn validate(&self) -> Result<()> {
        ensure!(self.steps > 0, "its gauntlet has no steps");
        let fallbacks = self.actions.iter().flat_map(|action| &action.fallback);
        let mut named = self.last.iter().chain(&self.reset).chain(fallbacks);
        named.try_for_each(|name| self.action(name).map(drop))?;
        for (index, Action { name, arguments, .. }) in self.actions.iter().enumerate() {
            ensure!(
                self.actions[..index].iter().all(|it| it.name != *name),
                "`{name}` is declared twice"
            );
            for argument in arguments {
                let empty = match &argument.domain {
                    Domain::Choice { choices } => choices.is_empty(),
                    Domain::Integer { min, max, .. } => min > max,
                    Domain::Text | Domain::New | Domain::Reference => false,
                };
                ensure!(!empty, "no value fits `{}` of `{name}`", argument.name);
                for choice in argument.words.keys().chain(argument.renamed.values()) {
                    ensure!(
                        argument.domain.admits(&choice.as_str().into()),
                        "`{choice}` is no choice for `{}` of `{name}`",
                        argument.name
                    );
                }
            }
        }
        self.story.iter().try_for_each(|step| self.check_step(step)).context("its story is wrong")
    }

    pub fn action(&self, name: &str) -> Result<&Action> {
        self.actions.iter().find(|action| action.name == name).with_context(|| {
            let names: Vec<_> = self.actions.iter().map(|action| action.name.as_str()).collect();
            format!("unknown action `{name}`; the actions are {}", names.join(", "))
        })
    }

    /// Spells a stored step's choices as they are declared now. A choice may have been renamed, and an
    /// editor may save an accent as part of its letter or after it.
    pub fn respell(&self, step: &mut Step) {
        let Ok(action) = self.action(&step.action) else { return };
        for Argument { name, domain, renamed, .. } in &action.arguments {
            if let Domain::Choice { choices } = domain
                && let Some(Value::String(typed)) = step.arguments.get_mut(name)
                && !choices.contains(typed)
                && let Some(choice) = renamed
                    .get(typed)
                    .or_else(|| choices.iter().find(|choice| choice.nfc().eq(typed.nfc())))
            {
                typed.clone_from(choice);
            }
        }
    }

    pub fn check_step(&self, step: &Step) -> Result<()> {
        let action = self.action(&step.action)?;
        for name in step.arguments.keys() {
            action.argument(name)?;
        }
        for Argument { name, domain, .. } in &action.arguments {
            if !step.arguments.get(name).is_some_and(|value| domain.admits(value)) {
                bail!("`{}` needs `{name}` to be {}", step.action, domain.expectation());
            }
        }
        Ok(())
    }

    /// A checked step's arguments, each with its declaration.
    pub fn arguments<'a>(
        &'a self,
        step: &'a Step,
    ) -> impl Iterator<Item = (&'a Argument, &'a Value)> {
        let declared = self.action(&step.action).into_iter().flat_map(|action| &action.arguments);
        declared.filter_map(|argument| Some((argument, step.arguments.get(&argument.name)?)))
    }

    /// The names that a step creates.
    pub fn created<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a str> {
        let new =
            self.arguments(step).filter(|(argument, _)| matches!(argument.domain, Domain::New));
        new.filter_map(|(_, name)| name.as_str())
    }

    /// What `step` amounts to if it has no effect: its fallback, with the arguments that the two share.
    pub fn fallback(&self, step: &Step) -> Option<Step> {
        let action = self.action(self.action(&step.action).ok()?.fallback.as_ref()?).ok()?;
        let mut plainer = Step { action: action.name.clone(), ..step.clone() };
        plainer.arguments.retain(|name, _| action.argument(name).is_ok());
        self.check_step(&plainer).is_ok().then_some(plainer)
    }

    /// The steps after the last reset. A failure that shows during a reset comes of the steps before it.
    pub fn since_reset<'a>(&self, steps: &'a [Step]) -> &'a [Step] {
        if self.independent {
            return &steps[steps.len().saturating_sub(1)..];
        }
        let mut starts = steps.rsplit(|step| self.reset.as_ref() == Some(&step.action));
        starts.find(|start| !start.is_empty()).unwrap_or_default()
    }

    /// Tells a step to a person.
    pub fn words(&self, step: &Step) -> String {
        let phrase = self.action(&step.action).ok().and_then(|action| action.words.as_ref());
        let (mut words, untold) = self.fill(phrase.unwrap_or(&step.action), step);
        words.extend(untold.iter().map(|(name, value)| format!(", {name} {value}")));
        if step.wait_ms >= SHORTEST_WAIT_TOLD_MS {
            words += &format!(", and wait {:.1} s", step.wait().as_secs_f64());
        }
        words
    }

    /// Tells a step as what sets a bug off, if its action says how.
    pub fn trigger(&self, step: &Step) -> Option<String> {
        Some(self.fill(self.action(&step.action).ok()?.trigger.as_ref()?, step).0)
    }

    /// Also gives the arguments for which the phrase has no place.
    fn fill<'a>(&self, phrase: &str, step: &'a Step) -> (String, Vec<(&'a str, String)>) {
        let argument = |name: &str| self.action(&step.action).ok()?.argument(name).ok();
        let is_text =
            |name: &str| argument(name).is_some_and(|it| matches!(it.domain, Domain::Text));
        let (mut words, mut untold) = (phrase.to_owned(), Vec::new());
        for (name, value) in &step.arguments {
            let slot = format!("{{{name}}}");
            let value = match value.as_str() {
                Some("") if !words.contains(&slot) => continue,
                Some(text) if is_text(name) => quoted(text),
                Some(choice) => {
                    let told = argument(name).and_then(|it| it.words.get(choice));
                    told.map_or(choice, String::as_str).to_owned()
                }
                None => value.to_string(),
            };
            if words.contains(&slot) {
                words = words.replace(&slot, &value);
            } else {
                untold.push((name.as_str(), value));
            }
        }
        (words, untold)
    }
}

/// A long text that only repeats itself is told so that a person could type it.
pub fn quoted(text: &str) -> String {
    const LONGEST_SPELLED_OUT: usize = 40;
    let characters = Vec::from_iter(text.chars());
    let length = characters.len();
    let repeats_after = |period: &usize| characters[*period..] == characters[..length - period];
    if length > LONGEST_SPELLED_OUT
        && let Some(period) = (1..LONGEST_SPELLED_OUT / 2).find(repeats_after)
    {
        let unit = Value::from(String::from_iter(&characters[..period]));
        return format!("{unit} over and over, {length} characters in all");
    }
    Value::from(text).to_string()
}
