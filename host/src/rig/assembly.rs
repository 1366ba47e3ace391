//! All the parts of one run, put together from its target.

use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::net::TcpSocket;

use super::http::DirectClient;
use super::links::Links;
use super::llm::{FirstRequest, Model};
use super::monitor::Monitor;
use super::pipes::Piped;
use super::process::{Exit, Program};
use super::programs::{self, Additions, CommandSection, Credentials, Environment, Programs};
use super::proxy::{Proxy, Trigger, TriggerHandle};
use super::server::Server;
use super::snapshots::SnapshotStore;
use super::terminal::{Setup, Terminal};
use super::tools::Tools;
use super::workspace::Workspace;
use super::{Context, Error, Result};
use crate::format::document::file_stem;
use crate::format::limits::Limit;
use crate::format::target::agent::{AgentSection, KEY_GAP};
use crate::format::target::{self, Keyboard, Origin, Target, Template, Values, Variables, Variant};
use crate::format::timeline::{Event, Outcome};
use crate::format::trace::{GeneralCheck, Link, PlantedFault};
use crate::target::Binary;

/// The server's port on a network of its own. It is below the ephemeral range, so no other socket
/// can take it while the server is down.
const OWN_NETWORK_PORT: u16 = 7100;

/// The script that `{mcp_command}` names.
const MCP_SCRIPT: &str = "tmp/.probehost-mcp";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerOptions {
    #[serde(skip)]
    pub(super) layers: Vec<Variant>,
    variant: Option<String>,
    args: Vec<Template>,
    env: Variables,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TuiOptions {
    #[serde(skip)]
    pub(super) layers: Vec<Variant>,
    name: Option<String>,
    columns: Option<u16>,
    rows: Option<u16>,
    sweep: Option<bool>,
    runs_commands: bool,
    may_exit: bool,
    keyboard: Option<Keyboard>,
    variant: Option<String>,
    args: Vec<Template>,
    env: Variables,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RelaunchOptions {
    args: Vec<Template>,
    env: Variables,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PipedOptions {
    prompt: Option<String>,
    json: bool,
    variant: Option<String>,
    args: Vec<Template>,
    env: Variables,
}

/// A terminal, and the wire between it and the server.
pub struct Tui {
    pub terminal: Terminal,
    proxy: Option<Arc<Proxy>>,
    additions: Additions,
    /// The request that an agent's latest prompt should lead to.
    pub(super) awaited: Mutex<Option<FirstRequest>>,
}

impl Tui {
    pub fn proxy(&self) -> Result<&Proxy> {
        self.proxy.as_deref().ok_or_else(no_server)
    }

    /// Starts it again as `program`, or else as it was launched.
    pub fn relaunch(&self, program: Option<&Program>) -> Result<()> {
        *self.awaited.lock() = None;
        self.terminal.relaunch(program)
    }
}

pub struct Rig {
    pub context: Context,
    pub model: Model,
    pub tools: Tools,
    pub workspace: Workspace,
    pub snapshots: SnapshotStore,
    pub target: Target,
    pub(super) programs: Programs,
    monitor: Arc<dyn Monitor>,
    server: Option<Server>,
    tuis: Mutex<Vec<Arc<Tui>>>,
    piped: Mutex<Vec<Arc<Piped>>>,
    triggers: Mutex<Vec<TriggerHandle>>,
    links: Links,
    /// Bound but not listening, so that connections to it are refused for the whole run.
    _closed_port: Option<TcpSocket>,
}

impl Rig {
    pub fn assemble(
        context: &Context,
        target: Target,
        binary: &Binary,
        environment: Environment,
        credentials: Credentials,
        faults: &[PlantedFault],
        monitor: Arc<dyn Monitor>,
    ) -> Result<Self> {
        let (model, tools) = (Model::start(context, &target)?, Tools::start(context)?);
        let listener = Arc::clone(&monitor);
        model.on_invalid_request(move |request| listener.invalid_request(request));
        let workspace = Workspace::open(
            context,
            &environment.workspace,
            &environment.private,
            environment.has_private_files,
        )?;
        let (closed_socket, closed_port) =
            (!environment.own_network).then(free_port).transpose()?.unzip();
        let port = if environment.own_network { OWN_NETWORK_PORT } else { free_port()?.1 };
        let links = Links::new(context, faults, &target.http)?;
        let llm_origin = format!("http://{}", links.address_for(Link::Model, model.address())?);
        let mut values = Values::from([
            ("port", port.to_string()),
            ("server_url", programs::url(port)),
            ("llm_url", format!("{llm_origin}/v1")),
            ("llm_origin", llm_origin),
            ("mcp_url", format!("http://{}/mcp", links.address_for(Link::Mcp, tools.address())?)),
            ("password", credentials.password.clone()),
        ]);
        if target.source.contains("{mcp_command}") {
            workspace.write(MCP_SCRIPT, tools.serve_stdio()?.as_bytes())?;
            workspace.set_mode(MCP_SCRIPT, 0o755)?;
            let script = environment.workspace_seen_as.join(MCP_SCRIPT);
            values.insert("mcp_command", script.display().to_string());
        }
        if let (Origin::Dev(checkout), Some(dev)) = (&binary.origin, &target.dev) {
            values.insert("dev", checkout.display().to_string());
            for (path, destination) in &dev.links {
                let (link, destination) =
                    (environment.workspace.join(&path.0), programs::expand(destination, &values)?);
                link.parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| std::os::unix::fs::symlink(destination, &link))
                    .map_err(|error| Error::Other(format!("cannot link {}: {error}", path.0)))?;
            }
        }
        let programs = Programs::new(&target, binary, &environment, values, closed_port)?;
        programs.write_files(&target.files, &workspace)?;

        let mut server = None;
        if let Some(section) = &target.server {
            let mut headers = programs::expand_all(&target.http.headers, &programs.values)?;
            headers.extend(credentials.header());
            let address = programs::loopback(port);
            let http = DirectClient::new(context, address, headers)?;
            server = Some(Server::new(context, monitor.clone(), address, section.clone(), http));
        }
        Ok(Self {
            context: context.clone(),
            model,
            tools,
            workspace,
            snapshots: SnapshotStore::default(),
            target,
            programs,
            monitor,
            server,
            tuis: Mutex::default(),
            piped: Mutex::default(),
            triggers: Mutex::default(),
            links,
            _closed_port: closed_socket,
        })
    }

    pub fn server(&self) -> Result<&Server> {
        self.server.as_ref().ok_or_else(no_server)
    }

    pub fn start_server(&self, options: ServerOptions) -> Result<()> {
        let target::Server { command, env, variants, .. } =
            self.target.server.as_ref().ok_or_else(no_server)?;
        let section = CommandSection { what: "server", command, env, variants };
        let ServerOptions { layers, variant, args, env } = options;
        let additions = Additions { layers, variant, args, env };
        let program =
            self.programs.prepare(&section, &additions, Values::new(), &self.workspace)?;
        self.server()?.start(&program)
    }

    /// Gives the new TUI's id.
    pub fn launch(&self, options: TuiOptions) -> Result<u32> {
        let section = self.tui_section()?;
        let others = self.tuis();
        self.context.within(Limit::Handles, others.len() + 1)?;
        let open = others.iter().filter(|tui| !tui.terminal.is_closed()).count();
        self.context.within(Limit::Terminals, open + 1)?;
        let name = options.name.unwrap_or_else(|| format!("tui-{}", others.len() + 1));
        // Recordings are named after their TUI.
        if name.is_empty()
            || others.iter().any(|tui| file_stem(tui.terminal.name()) == file_stem(&name))
        {
            return Err(Error::Invalid(format!("the TUI's name `{name}` is empty or taken")));
        }

        let sweep = options.sweep.unwrap_or(true);
        let open_proxy =
            |server: &Server| self.links.open_tui_proxy(&name, sweep, server.upstream());
        let proxy = self.server.as_ref().map(open_proxy).transpose()?;
        let TuiOptions { layers, variant, args, env, .. } = options;
        let additions = Additions { variant, layers, args, env };
        let program = self.tui_program(&additions, proxy.as_deref())?;
        let setup = Setup {
            name,
            columns: options.columns.unwrap_or(120),
            rows: options.rows.unwrap_or(40),
            ready: section.ready.clone().map(|pattern| pattern.0),
            sweep,
            runs_commands: options.runs_commands,
            may_exit: options.may_exit || options.runs_commands,
            keyboard: options.keyboard.unwrap_or(section.keyboard),
        };
        let terminal = Terminal::launch(&self.context, Arc::clone(&self.monitor), setup, &program)?;
        let tui = Tui { terminal, proxy, additions, awaited: Mutex::default() };
        Ok(register(&self.tuis, Arc::new(tui)))
    }

    /// Starts the target's server and waits for it, if there is one that was never started.
    pub(super) fn ensure_server(&self, options: ServerOptions, timeout: Duration) -> Result<()> {
        match self.server.as_ref().filter(|server| server.process().is_err()) {
            Some(server) => self.start_server(options).and_then(|()| server.wait_ready(timeout)),
            None => Ok(()),
        }
    }

    /// Gives the new program's id.
    pub fn start_piped(&self, options: PipedOptions, timeout: Duration) -> Result<u32> {
        let PipedOptions { prompt, json, variant, args, env } = options;
        let number = self.piped.lock().len() + 1;
        self.context.within(Limit::Handles, number)?;
        let lacks =
            |key| Error::Invalid(format!("the target `{}` has no `{key}`", self.target.name));
        let target::Tui { command, env: own_env, variants, .. } = self.tui_section()?;
        let mut section = CommandSection { what: "TUI", command, env: own_env, variants };
        let mut additions = Additions { variant, layers: Vec::new(), args, env };
        if prompt.is_some() || json {
            let headless = self.target.agent.as_ref().and_then(|agent| agent.headless.as_ref());
            let headless = headless.ok_or_else(|| lacks("agent.headless"))?;
            section.command = &headless.command;
            if json {
                let args = headless.json.clone().ok_or_else(|| lacks("agent.headless.json"))?;
                additions.layers.push(Variant { args, ..Variant::default() });
            }
        }
        // It has no wire of its own, so it is given the server's address.
        let direct = [("proxy_port", "port"), ("proxy_url", "server_url")];
        let direct = direct.map(|(name, same)| (name, self.programs.values[same].clone()));
        let values = direct.into_iter().chain(prompt.map(|prompt| ("prompt", prompt))).collect();
        let program = self.programs.prepare(&section, &additions, values, &self.workspace)?;
        self.ensure_server(ServerOptions::default(), timeout)?;
        let piped =
            Piped::start(&self.context, &*self.monitor, format!("program-{number}"), &program)?;
        Ok(register(&self.piped, Arc::new(piped)))
    }

    pub fn piped(&self, id: u32) -> Result<Arc<Piped>> {
        look_up(&self.piped, "program", id)
    }

    pub fn relaunch(
        &self,
        tui: &Tui,
        RelaunchOptions { args, env }: RelaunchOptions,
    ) -> Result<()> {
        let mut additions = tui.additions.clone();
        additions.args.extend(args);
        additions.env.extend(env);
        tui.relaunch(Some(&self.tui_program(&additions, tui.proxy.as_deref())?))
    }

    /// Starts a TUI again, as it was launched and with one more layer.
    pub(super) fn relaunch_with(&self, tui: &Tui, layer: &Variant) -> Result<()> {
        let mut additions = tui.additions.clone();
        additions.layers.push(layer.clone());
        self.programs.write_variant(layer, &self.workspace)?;
        tui.relaunch(Some(&self.tui_program(&additions, tui.proxy.as_deref())?))
    }

    fn tui_section(&self) -> Result<&target::Tui> {
        self.target.tui.as_ref().ok_or_else(|| Error::Invalid("the target has no TUI".into()))
    }

    fn tui_program(&self, additions: &Additions, proxy: Option<&Proxy>) -> Result<Program> {
        let target::Tui { command, env, variants, .. } = self.tui_section()?;
        let address =
            |port: u16| [("proxy_port", port.to_string()), ("proxy_url", programs::url(port))];
        let values = proxy.map(Proxy::port).into_iter().flat_map(address).collect();
        let section = CommandSection { what: "TUI", command, env, variants };
        self.programs.prepare(&section, additions, values, &self.workspace)
    }

    pub fn tui(&self, id: u32) -> Result<Arc<Tui>> {
        look_up(&self.tuis, "TUI", id)
    }

    /// Presses the keys that end a TUI. Gives `None`, with a warning, if the target names none.
    pub fn leave(&self, tui: &Tui, timeout: Duration) -> Result<Option<Exit>> {
        let Some(keys) = self.target.exit_keys() else {
            self.context.timeline.warn(format!(
                "the target `{}` has no `tui.exit`, so that was not tested",
                self.target.name
            ));
            return Ok(None);
        };
        let gap = self.target.agent.as_ref().map_or(KEY_GAP, AgentSection::key_gap);
        tui.terminal.leave(keys, gap, timeout).map(Some)
    }

    /// Gives the new trigger's id.
    pub fn arm(&self, tui: u32, trigger: Trigger) -> Result<u32> {
        Ok(register(&self.triggers, self.tui(tui)?.proxy()?.arm(trigger)?))
    }

    pub fn trigger(&self, id: u32) -> Result<TriggerHandle> {
        look_up(&self.triggers, "trigger", id)
    }

    pub fn expand(&self, template: String) -> Result<String> {
        let template =
            Template::try_from(template).map_err(|error| Error::Invalid(error.to_string()))?;
        programs::expand(&template, &self.programs.values)
    }

    pub fn init_git(&self, path: &str) -> Result<()> {
        self.workspace.init_git(path, &self.programs.helper("git"))
    }

    /// A planted fault on the disk lasts until here, and the files that it hit are judged.
    pub fn end_step(&self) -> Result<()> {
        self.judge_saves(false)
    }

    pub fn heal_disk(&self) -> Result<()> {
        self.judge_saves(true)
    }

    fn judge_saves(&self, disarms: bool) -> Result<()> {
        self.context.disk.make_room(disarms);
        self.monitor.saves_are_over();
        self.context.disk.begin_step();
        self.context.activity.ensure_running()
    }

    pub fn mark(&self, name: &str) -> Result<()> {
        self.end_step()?;
        self.context.timeline.record(Event::Mark { name: name.to_owned() });
        self.tuis().iter().for_each(|tui| tui.terminal.mark(name));
        self.links.change_phase(|phase| phase.mark = Some(name.to_owned()))
    }

    /// Each case has faults of its own, and puts checks to the test afresh.
    pub fn enter_case(&self, case: Option<u32>) -> Result<()> {
        self.context.checked.lock().clear();
        self.links.change_phase(|phase| phase.case = case)
    }

    pub fn screenshot(&self, tui: &Tui, name: &str) {
        let (frame, tui) = (tui.terminal.frame(), tui.terminal.name().to_owned());
        self.context.timeline.record(Event::Screenshot { tui, name: name.to_owned(), frame });
    }

    /// Saves the last screens and the logs, and warns of triggers that never fired.
    pub fn conclude(&self, outcome: &Outcome) {
        if *outcome != Outcome::Pass {
            for tui in self.tuis().iter().filter(|tui| !tui.terminal.is_closed()) {
                self.screenshot(tui, "failure");
            }
        }
        self.tuis().iter().for_each(|tui| tui.terminal.save_screen());
        let unread = self.last_used_tui().map(|tui| tui.terminal.delivery().unread_inputs);
        if let Some(inputs @ 1..) = unread {
            self.context.timeline.record(Event::Unread { inputs });
        }
        if self.model.last_request() > 0 {
            self.context.made(GeneralCheck::HistoryIsValid);
        }
        self.workspace.save_logs(&self.target.logs);
        for trigger in self.triggers.lock().iter().filter(|trigger| trigger.armed.hits() == 0) {
            self.context.timeline.warn(format!("a trigger never fired: {}", trigger.armed));
        }
    }

    pub fn kill_all(&self) {
        self.tuis().iter().for_each(|tui| tui.terminal.close());
        self.piped.lock().iter().for_each(|piped| piped.process.kill());
        self.server().and_then(Server::process).iter().for_each(|process| process.kill());
    }

    /// The newest TUI that is not closed, with its id.
    pub fn latest_tui(&self) -> Option<(u32, Arc<Tui>)> {
        (1..).zip(self.tuis()).filter(|(_, tui)| !tui.terminal.is_closed()).last()
    }

    /// The newest TUI that is not closed, or else the newest.
    pub fn last_used_tui(&self) -> Option<Arc<Tui>> {
        self.latest_tui().map(|(_, tui)| tui).or_else(|| self.tuis().pop())
    }

    pub fn tuis(&self) -> Vec<Arc<Tui>> {
        self.tuis.lock().clone()
    }
}

fn no_server() -> Error {
    Error::Invalid("the target has no server".into())
}

/// Ids count from 1.
fn register<T>(table: &Mutex<Vec<T>>, item: T) -> u32 {
    let mut table = table.lock();
    table.push(item);
    table.len() as u32
}

fn look_up<T: Clone>(table: &Mutex<Vec<T>>, kind: &str, id: u32) -> Result<T> {
    let found = table.lock().get((id as usize).wrapping_sub(1)).cloned();
    found.ok_or_else(|| Error::Invalid(format!("there is no {kind} with the id {id}")))
}

/// A loopback port that is free again once the socket is dropped.
fn free_port() -> Result<(TcpSocket, u16)> {
    let bind = || -> io::Result<_> {
        let socket = TcpSocket::new_v4()?;
        socket.bind(programs::loopback(0))?;
        let port = socket.local_addr()?.port();
        Ok((socket, port))
    };
    bind().map_err(|error| Error::Other(format!("cannot find a free port: {error}")))
}
