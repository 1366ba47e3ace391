//! Turns the target's command lines into programs for this run. A probe adds arguments and
//! variables, and never names a program.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::process::{Program, Sandbox};
use super::workspace::Workspace;
use super::{Error, Result, parse_options};
use crate::format::target::{
    CommandLine, Contents, Files, Target, Template, Values, Variables, Variant,
};
use crate::format::trace::Aids;
use crate::target::{Binary, SYSTEM_PATH};
use crate::util::digest::random_hex;

/// Options for sanitizers, which a target's own follow and so override. LeakSanitizer fails under a
/// tracer, and UBSan would go on after an error. Every run has them, so that tracing changes no verdict.
const SANITIZER_OPTIONS: [(&str, &str); 2] =
    [("LSAN_OPTIONS", "detect_leaks=0"), ("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1")];

/// Where a run takes place.
pub struct Environment {
    pub workspace: PathBuf,
    /// The workspace as the target sees it.
    pub workspace_seen_as: PathBuf,
    /// A folder for the rig's own files.
    pub private: PathBuf,
    /// Whether the run has a network to itself, with nothing beyond loopback.
    pub own_network: bool,
    /// Whether the workspace holds something that the stored target lacks.
    pub has_private_files: bool,
    pub aids: Aids,
    pub sandbox: Arc<dyn Sandbox>,
}

/// The run's password, and the forms in which it travels.
pub struct Credentials {
    pub password: String,
    basic: Option<String>,
}

impl Credentials {
    pub fn fresh(target: &Target) -> Self {
        let password = format!("Zq{}", random_hex(30));
        let user = target.http.basic_auth_user.as_ref();
        let basic = user.map(|user| BASE64_STANDARD.encode(format!("{user}:{password}")));
        Self { password, basic }
    }

    pub fn secrets(&self) -> Vec<String> {
        self.basic.iter().chain([&self.password]).cloned().collect()
    }

    pub fn header(&self) -> Option<(String, String)> {
        self.basic.as_ref().map(|basic| ("authorization".to_owned(), format!("Basic {basic}")))
    }
}

/// The server's or the TUI's part of the target file.
pub struct CommandSection<'a> {
    pub what: &'static str,
    pub command: &'a CommandLine,
    pub env: &'a Variables,
    pub variants: &'a BTreeMap<String, Variant>,
}

/// What a probe adds to a declared command.
#[derive(Clone, Default)]
pub struct Additions {
    pub variant: Option<String>,
    /// More of the target file that applies after the variant. Their files are written already.
    pub layers: Vec<Variant>,
    pub args: Vec<Template>,
    pub env: Variables,
}

pub struct Programs {
    pub values: Values,
    /// What every program is made from. Its `argv` is the words that `{bin}` stands for.
    base: Program,
}

pub fn url(port: u16) -> String {
    format!("http://{}", loopback(port))
}

pub fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

pub fn expand(template: &Template, values: &Values) -> Result<String> {
    template.expand(values).map_err(|error| Error::Invalid(error.to_string()))
}

pub fn expand_all(variables: &Variables, values: &Values) -> Result<Vec<(String, String)>> {
    variables.iter().map(|(name, value)| Ok((name.clone(), expand(value, values)?))).collect()
}

impl Programs {
    /// `closed_port` is where proxy variables point when the run has no network of its own.
    pub fn new(
        target: &Target,
        binary: &Binary,
        environment: &Environment,
        mut values: Values,
        closed_port: Option<u16>,
    ) -> Result<Self> {
        let seen = |folder: &str| environment.workspace_seen_as.join(folder).display().to_string();
        values.extend([
            ("workspace", environment.workspace_seen_as.display().to_string()),
            ("home", seen("home")),
            ("project", seen("project")),
        ]);
        values.extend(binary.command.first().map(|program| ("bin", program.clone())));

        let first = binary.needs.path.iter().map(|folder| format!("{}:", folder.display()));
        let path = String::from_iter(first) + SYSTEM_PATH;
        let basics = [
            ("HOME", &*seen("home")),
            ("TMPDIR", &*seen("tmp")),
            ("PATH", &path),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            // A Rust panic then names its function, and handled errors stay as they are.
            ("RUST_BACKTRACE", "1"),
            ("RUST_LIB_BACKTRACE", "0"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let mut env = BTreeMap::from(basics);
        if let Some(nowhere) = closed_port.map(url) {
            for (name, value) in [
                ("http_proxy", &*nowhere),
                ("https_proxy", &nowhere),
                ("all_proxy", &nowhere),
                ("no_proxy", "127.0.0.1,localhost"),
            ] {
                env.extend(
                    [name.to_owned(), name.to_uppercase()].map(|name| (name, value.to_owned())),
                );
            }
        }
        env.extend(environment.aids.variables().map(|(name, value)| (name.into(), value.into())));
        env.extend(expand_all(&target.env, &values)?);
        let (argv, directory) = (binary.command.clone(), environment.workspace_seen_as.clone());
        let (sandbox, fixed_addresses) =
            (Arc::clone(&environment.sandbox), environment.aids.fixed_addresses);
        Ok(Self { values, base: Program { argv, env, directory, fixed_addresses, sandbox } })
    }

    pub fn write_files(&self, files: &Files, workspace: &Workspace) -> Result<()> {
        files.iter().try_for_each(|(path, file)| {
            match &file.contents {
                Contents::Text(text) => {
                    workspace.write(&path.0, expand(text, &self.values)?.as_bytes())?
                }
                Contents::Bytes(bytes) => workspace.write(&path.0, bytes)?,
            }
            file.mode.map_or(Ok(()), |mode| workspace.set_mode(&path.0, mode))
        })
    }

    pub fn write_variant(&self, variant: &Variant, workspace: &Workspace) -> Result<()> {
        self.write_files(&variant.files, workspace)?;
        variant.merge.iter().try_for_each(|(path, patch)| {
            let what = format!("JSON in the target's patch for `{}`", path.0);
            workspace.merge_json(&path.0, &parse_options(&what, &expand(patch, &self.values)?)?)
        })
    }

    /// A program of the rig's own choice, started at the top of the workspace.
    pub fn helper(&self, name: &str) -> Program {
        Program { argv: vec![name.to_owned()], ..self.base.clone() }
    }

    /// The target's own binary with these arguments, started in the project's folder.
    pub fn binary_with(&self, arguments: impl IntoIterator<Item = String>) -> Program {
        let argv = self.base.argv.iter().cloned().chain(arguments).collect();
        Program { argv, directory: self.base.directory.join("project"), ..self.base.clone() }
    }

    /// Prepares the server or a TUI, and writes its variant's files. `extra` holds the placeholders
    /// that only this program has.
    pub fn prepare(
        &self,
        declared: &CommandSection,
        additions: &Additions,
        extra: Values,
        workspace: &Workspace,
    ) -> Result<Program> {
        let plain = Variant::default();
        let variant = match &additions.variant {
            None => &plain,
            Some(name) => declared.variants.get(name).ok_or_else(|| {
                let names: Vec<_> = declared.variants.keys().map(String::as_str).collect();
                Error::Invalid(format!(
                    "the target's {} has no variant `{name}`; it has [{}]",
                    declared.what,
                    names.join(", ")
                ))
            })?,
        };
        self.write_variant(variant, workspace)?;
        let layers = || [variant].into_iter().chain(&additions.layers);
        let command =
            layers().filter_map(|it| it.command.as_ref()).next_back().unwrap_or(declared.command);
        let values: Values = self.values.clone().into_iter().chain(extra).collect();
        let mut argv = Vec::new();
        for word in command.0.iter().chain(layers().flat_map(|it| &it.args)).chain(&additions.args)
        {
            if word.is("bin") && !self.base.argv.is_empty() {
                argv.extend(self.base.argv.iter().cloned());
            } else {
                argv.push(expand(word, &values)?);
            }
        }
        let mut env = self.base.env.clone();
        for variables in
            [declared.env].into_iter().chain(layers().map(|it| &it.env)).chain([&additions.env])
        {
            env.extend(expand_all(variables, &values)?);
        }
        for (name, ours) in SANITIZER_OPTIONS {
            let all = env.get(name).map_or(ours.to_owned(), |theirs| format!("{ours}:{theirs}"));
            env.insert(name.to_owned(), all);
        }
        let directory = self.base.directory.join("project");
        Ok(Program { argv, env, directory, ..self.base.clone() })
    }
}
