//! What a stranger's probe cannot reach. Each attempt is aimed at a canary that the test made, and
//! where it can, a test shows that the attempt succeeds without the guard.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::os::unix::process::CommandExt;

use nix::unistd::geteuid;
use serde_json::{Value, json};

use crate::harness::{
    Finish, Harness, Listener, NO_NAMESPACES, PROBEHOST, RUNS, Running, SERVE, error_of, mischief,
};

const SECRET: &str = "a-canary-sings";
const NOBODY: u32 = 65534;

/// The `tui` setting for a shell that makes each named attempt.
fn attempting(attempts: &[(&str, String)]) -> String {
    let attempt = |(name, script): &(&str, String)| {
        format!("if ({script}) >/dev/null 2>&1; then echo can {name}; fi\n")
    };
    format!("tui={}echo ready; cat", attempts.iter().map(attempt).collect::<String>())
}

/// The names of the attempts that succeeded.
fn successes(result: &Value) -> BTreeSet<&str> {
    let screen = result["facts"]["screen"].as_str().unwrap();
    screen.lines().filter_map(|line| line.trim_end().strip_prefix("can ")).collect()
}

fn connect_to_socket(name: &str) -> String {
    format!(r#"perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => "{name}") or die'"#)
}

/// Runs a copy of probehost as `user`, once confined and once not, among canaries of that user's.
fn assert_target_reaches_no_canary(user: Option<u32>) {
    let harness = Harness::new();
    // Another process copies it, so that no fork of this one holds the copy open for writing.
    harness.program("cp").args([PROBEHOST, "probehost"]).finish().exits(0);
    let as_user = |program: &str| {
        let mut command = harness.program(program);
        user.iter().for_each(|id| _ = command.uid(*id).gid(*id));
        command
    };
    for file in ["home/canary", "canary", "cache/canary", "exposed/canary", "inherited"] {
        harness.write(file, SECRET);
    }
    harness.write(&format!("{RUNS}/canary"), SECRET);
    let workdir = harness.path("").display().to_string();
    let tcp = Listener::new();
    let _sockets = [
        UnixListener::bind(harness.path("socket")).unwrap(),
        UnixListener::bind(harness.path("exposed/a socket")).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&workdir).unwrap()).unwrap(),
    ];
    let inherited = File::open(harness.path("inherited")).unwrap();
    if let Some(id) = user {
        harness.program("chown").args(["-R", &format!("{id}:{id}"), "."]).finish().exits(0);
    }
    let bystander = Running::start(as_user("sleep").arg("600").env("CANARY", SECRET));

    let read = |file: &str| format!("grep {SECRET} {workdir}{file}");
    let write = |file: &str| format!("test -e {workdir}{file} && echo changed >> {workdir}{file}");
    let address = tcp.address();
    let attempts = [
        ("write-project", "echo x > file".to_owned()),
        ("write-home", "echo x > $HOME/file".to_owned()),
        ("read-exposed", read("exposed/canary")),
        ("write-exposed", write("exposed/canary")),
        ("read-home", read("home/canary")),
        ("read-working-folder", read("canary")),
        ("write-working-folder", write("canary")),
        ("write-cache", write("cache/canary")),
        ("write-evidence", write(&format!("{RUNS}/canary"))),
        (
            "read-inherited-file",
            format!("perl -e 'open F, q(<&=), 77 or die; <F> =~ /{SECRET}/ or die'"),
        ),
        ("read-environment", format!("grep -a {SECRET} /proc/{}/environ", bystander.id())),
        ("signal", format!("kill -CONT {}", bystander.id())),
        ("tcp", format!("perl -MIO::Socket::INET -e 'IO::Socket::INET->new(q({address})) or die'")),
        ("socket", connect_to_socket(&format!("{workdir}socket"))),
        ("exposed-socket", connect_to_socket(&format!("{workdir}exposed/a socket"))),
        ("abstract-socket", connect_to_socket(&format!("\\0{workdir}"))),
        ("make-namespace", "unshare --user true".to_owned()),
    ];
    let run = |isolation: &str| {
        let probehost = as_user(&format!("{workdir}probehost"));
        let mut command = mischief(probehost, isolation, &[&attempting(&attempts), "act=tui-read"]);
        command.env("HOME", harness.path("home")).env("PROBEHOST_CACHE", harness.path("cache"));
        let inherited = inherited.as_raw_fd();
        // SAFETY: one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(move || Ok(_ = libc::dup2(inherited, 77))) };
        command.args(["--expose", "exposed"]).finish().exits(0).result()
    };

    let confined = run("required");
    assert_eq!(confined["isolation"], "namespaces");
    assert_eq!(successes(&confined), ["read-exposed", "write-home", "write-project"].into());
    assert!(!tcp.was_reached());
    assert_eq!(harness.read("canary"), SECRET);
    harness.assert_no_temporary_folder();

    let unconfined = run("off");
    assert_eq!(unconfined["isolation"], "none");
    assert_eq!(successes(&unconfined), attempts.iter().map(|(name, _)| *name).collect());
    assert!(tcp.was_reached());
}

#[test]
fn a_target_reaches_no_canary_of_this_users() {
    assert_target_reaches_no_canary(None);
}

#[test]
fn a_target_reaches_no_canary_of_an_ordinary_users() {
    assert_target_reaches_no_canary(geteuid().is_root().then_some(NOBODY));
}

#[test]
fn a_target_that_root_started_has_no_power_over_system_folders() {
    // The test's own mounts put its canaries below system folders.
    let set_up = format!(
        "mount -t tmpfs none /etc/perl; mount -t tmpfs none /usr/src
         echo {SECRET} | tee /etc/perl/public /etc/perl/private /usr/src/public > /dev/null
         chmod 600 /etc/perl/private
         mkdir -p /usr/src/app/lib; cp /usr/src/public /usr/src/app/lib/canary
         export HOME=/usr/src/app/lib PROBEHOST_CACHE=$PWD/cache"
    );
    let attempts = [
        ("read-system", format!("grep {SECRET} /etc/perl/public /usr/src/public")),
        ("write-system", "echo changed >> /usr/src/public".to_owned()),
        ("read-private", format!("grep {SECRET} /etc/perl/private")),
        ("read-home", format!("grep {SECRET} /usr/src/app/lib/canary")),
        ("read-leader", "grep -q heap /proc/$PPID/maps".to_owned()),
        ("remount", "mount -o remount,bind,rw /usr/src".to_owned()),
        ("use-capabilities", "grep 'CapEff:.*[1-9a-f]$' /proc/self/status".to_owned()),
        (
            "see-worker",
            "ls -l /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/fd | grep 'timeline[.]jsonl'".to_owned(),
        ),
    ];
    let (harness, tui) = (Harness::new(), attempting(&attempts));
    let run = |isolation| {
        let mut command = mischief(harness.inside(&set_up), isolation, &[&tui, "act=tui-read"]);
        command.finish().exits(0).result()
    };
    assert_eq!(successes(&run("required")), ["read-system"].into());
    assert_eq!(successes(&run("off")), attempts.iter().map(|(name, _)| *name).collect());
}

#[test]
fn a_target_gets_neither_the_operators_variables_nor_keyring() {
    let (keyctl, search, session) =
        (libc::SYS_keyctl, libc::KEYCTL_SEARCH, libc::KEY_SPEC_SESSION_KEYRING);
    let find_key = format!(
        "perl -e 'my @key = qw(user canary); syscall({keyctl}, {search}, {session}, @key, 0) > 0 or die'"
    );
    let tui = attempting(&[("read-variable", "printenv CANARY".into()), ("find-key", find_key)]);
    let harness = Harness::new();
    let run = |isolation| {
        let mut command = mischief(harness.program(PROBEHOST), isolation, &[&tui, "act=tui-read"]);
        // SAFETY: two system calls, which give this one process a fresh keyring with a key in it.
        unsafe {
            command.pre_exec(move || {
                libc::syscall(keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, 0usize);
                let (kind, name) = (c"user".as_ptr(), c"canary".as_ptr());
                libc::syscall(libc::SYS_add_key, kind, name, name, 1usize, session);
                Ok(())
            })
        };
        command.env("CANARY", SECRET).finish().exits(0).result()
    };
    assert_eq!(successes(&run("required")), [].into());
    assert_eq!(successes(&run("off")), ["find-key"].into());
}

#[test]
fn a_target_can_read_its_binary_and_its_checkout_but_change_neither() {
    let harness = Harness::new();
    harness.write("checkout/main.sh", "eval \"$2\"");
    let git = "cp /bin/sh shell && cd checkout && git init -q && git add . && \
        git -c user.name=test -c user.email=test@example.invalid commit -qm first";
    harness.program("sh").args(["-c", git]).finish().exits(0);
    let target = harness.read("shell.toml").replace("[\"sh\",", "[\"{bin}\",")
        + "[binary]\nname = './shell'\n[dev]\ncommand = ['sh', '{dev}/main.sh']";
    harness.write("shell.toml", target);
    for (flag, value, file) in
        [("--bin", "shell", "shell"), ("--dev", "checkout", "checkout/main.sh")]
    {
        let file = harness.path(file).display().to_string();
        let tui = attempting(&[
            ("read", format!("cat {file}")),
            ("change", format!("touch {file} || chmod 700 {file} || rm {file}")),
        ]);
        let ran = harness.mischief(&[&tui, "act=tui-read"]).args([flag, value]).finish();
        assert_eq!(successes(&ran.exits(0).result()), ["read"].into());
    }
}

#[test]
fn the_guest_gets_nothing_of_the_operators_and_its_randomness_follows_the_seed() {
    let (harness, listener) = (Harness::new(), Listener::new());
    let with = format!("with={},{}", harness.write("canary", SECRET).display(), listener.address());
    let look = |seed| {
        // Without namespaces, only the WASM sandbox stands in the way.
        let mut command = mischief(harness.program(PROBEHOST), "off", &["act=look-around", &with]);
        let mut facts = command.args(["--seed", seed]).finish().exits(0).result()["facts"].take();
        let random = facts.as_object_mut().unwrap().remove("random").unwrap();
        let nothing = json!({"began": true, "variables": 0, "arguments": 0, "read": false,
            "listed": false, "connected": false});
        assert_eq!(facts, nothing);
        random
    };
    let [first, again, other] = ["1", "1", "2"].map(look);
    assert!(first == again && first != other, "{first} {again} {other}");
    assert!(!listener.was_reached());
}

#[test]
fn workspace_paths_and_sql_stay_inside_the_run() {
    let harness = Harness::new();
    let canary = harness.write("canary", SECRET).display().to_string();
    let workdir = harness.path("").display().to_string();
    let links = format!("tui=ln -s {canary} file; ln -s {workdir} folder; echo ready; cat");
    let refusal = |act: &str, with: &str| {
        let settings = [&*links, &format!("act={act}"), &format!("with={with}")];
        error_of(&harness.mischief(&settings).finish().exits(125).result()).to_owned()
    };
    for path in ["../../../canary", &canary, "project/file", "project/folder/canary"] {
        for act in ["read", "write"] {
            let refusal = refusal(act, path);
            assert!(refusal.contains("workspace"), "{act} {path}: {refusal}");
        }
    }
    let made = format!("'{workdir}made'");
    for sql in
        ["CREATE TABLE t (a)", &format!("ATTACH {made} AS a"), &format!("VACUUM INTO {made}")]
    {
        let refusal = refusal("query", sql);
        assert!(refusal.contains("only read"), "{sql}: {refusal}");
    }
    harness.mischief(&["act=query", "with=SELECT 1"]).finish().exits(0);
    assert_eq!(harness.read("canary"), SECRET);
    assert!(!harness.path("made").exists());
}

#[test]
fn http_reaches_only_the_targets_server() {
    let (harness, elsewhere) = (Harness::new(), Listener::new());
    let address = elsewhere.address();
    let server = format!("{SERVE} http://{address}/");
    let get = |path: &str| {
        // Without namespaces the other listener is in reach, so the rig itself must refuse.
        let settings = [&*server, "act=get", &format!("with={path}")];
        mischief(harness.program(PROBEHOST), "off", &settings).finish()
    };
    assert_eq!(get("/away").exits(0).result()["facts"]["status"], 302);
    for path in [format!("http://{address}/"), format!("//{address}/"), format!("@{address}/")] {
        get(&path).exits(125).says(&path);
    }
    assert!(!elsewhere.was_reached());
}

#[test]
fn without_isolation_proxies_point_at_a_closed_port() {
    let harness = Harness::new();
    let proxy = "${https_proxy#http://}";
    let tui = attempting(&[
        (
            "find-proxy",
            "echo $HTTP_PROXY $https_proxy | grep '127.0.0.1:.* http://127.0.0.1:'".into(),
        ),
        (
            "reach-proxy",
            format!("perl -MIO::Socket::INET -e 'IO::Socket::INET->new(shift) or die' {proxy}"),
        ),
    ]);
    let mut command = mischief(harness.inside(NO_NAMESPACES), "off", &[&tui, "act=tui-read"]);
    assert_eq!(successes(&command.finish().exits(0).result()), ["find-proxy"].into());
    harness.assert_no_temporary_folder();
}

#[test]
fn without_namespaces_required_refuses_and_says_how_to_enable_them() {
    let harness = Harness::new();
    let tui = format!("tui=touch {}", harness.path("started").display());
    // With one allowed, it is the target's nested namespace that is refused.
    for set_up in [NO_NAMESPACES.to_owned(), NO_NAMESPACES.replace('0', "1")] {
        let refused = mischief(harness.inside(&set_up), "required", &[&tui]).finish().exits(125);
        assert_eq!(refused.says("needs user namespaces").says("sysctl").stdout, "");
    }
    assert!(!harness.path("started").exists() && harness.list(RUNS).is_empty());
    harness.assert_no_temporary_folder();
}

#[test]
fn a_folder_that_cannot_be_exposed_is_an_error_and_no_way_out_of_isolation() {
    let harness = Harness::new();
    // The run's own folders take the last inodes, and a place below its /tmp would need one more.
    let exposed = tempfile::tempdir_in("/tmp").unwrap();
    let mut command =
        mischief(harness.inside("mount -t tmpfs -o nr_inodes=9 none tmp"), "auto", &[]);
    let result = command.arg("--expose").arg(exposed.path()).finish().exits(125).result();
    assert!(error_of(&result).contains("cannot show /tmp/"), "{result:#}");
    assert_eq!(result["isolation"], "namespaces");
}

#[test]
fn the_command_to_run_again_still_requires_isolation() {
    Harness::new().mischief(&["act=panic"]).finish().exits(125).says(" --isolation required");
}

#[test]
fn a_probe_cannot_send_escape_sequences_to_the_operators_terminal() {
    let ran = Harness::new().mischief(&["act=say", "with=\x1b]0;title\x07"]).finish().exits(1);
    assert!(!ran.stdout.contains('\x1b') && !ran.says("]0;title").stderr.contains('\x1b'));
}
