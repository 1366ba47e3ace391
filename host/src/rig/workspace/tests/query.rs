use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::Fixture;
use crate::format::timeline::Outcome;
use crate::rig::testing::assert_invalid;
use crate::rig::{Error, Result};

const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

/// The application's connection to `app.db`, which stays open.
fn database(fixture: &Fixture, journal: &str) -> Connection {
    let database = Connection::open(fixture.root.join("app.db")).unwrap();
    let setup = format!(
        "PRAGMA journal_mode = {journal}; PRAGMA synchronous = off;
         CREATE TABLE t (n, v); INSERT INTO t VALUES (1, 'é'), (2, 1.5), (3, x'00ff'), (4, NULL);"
    );
    database.execute_batch(&setup).unwrap();
    database
}

fn query(fixture: &Fixture, sql: &str, parameters: &[Value]) -> Result<Value> {
    let rows = fixture.workspace.query("app.db", sql, parameters)?;
    Ok(serde_json::from_str(rows.get()).unwrap())
}

#[test]
fn a_query_sees_what_is_committed_even_under_an_exclusive_lock() {
    for journal in ["wal", "delete"] {
        let fixture = Fixture::new(&[]);
        let database = database(&fixture, journal);
        database.execute_batch("BEGIN EXCLUSIVE").unwrap();
        let rows = json!([{"v": "é"}, {"v": 1.5}, {"v": [0, 255]}, {"v": null}]);
        assert_eq!(query(&fixture, "SELECT v FROM t ORDER BY n", &[]), Ok(rows));
        for (value, n) in [(json!("é"), 1), (json!(1.5), 2), (json!([0, 255]), 3), (json!(null), 4)]
        {
            let found = query(&fixture, "SELECT n FROM t WHERE v IS ?", &[value]);
            assert_eq!(found, Ok(json!([{"n": n}])));
        }
        assert_eq!(query(&fixture, "SELECT n FROM t WHERE n > ?", &[json!(4)]), Ok(json!([])));
        assert_eq!(query(&fixture, "PRAGMA table_info(t)", &[]).unwrap()[1]["name"], "v");
        let each = query(&fixture, "SELECT value FROM json_each('[7]')", &[]);
        assert_eq!(each, Ok(json!([{"value": 7}])));

        std::os::unix::fs::symlink("app.db", fixture.root.join("link")).unwrap();
        let linked = fixture.workspace.query("link", "SELECT count(*) AS n FROM t", &[]);
        assert_eq!(linked.unwrap().get(), r#"[{"n":4}]"#);
        assert_eq!(fs::read_dir(fixture.folder.path().join("private")).unwrap().count(), 0);
    }
}

/// Leaves the files as a kill in the middle of a commit does.
fn kill_in_a_commit(fixture: &Fixture) {
    let database = database(fixture, "delete");
    let spill = format!(
        "PRAGMA cache_size = 1; BEGIN; DELETE FROM t; {ENDLESS} INSERT INTO t SELECT i, zeroblob(4000) FROM n LIMIT 200"
    );
    database.execute_batch(&spill).unwrap();
    let files = ["app.db", "app.db-journal"].map(|name| fixture.root.join(name));
    let contents = files.clone().map(|file| fs::read(file).unwrap());
    drop(database);
    assert_ne!(contents[1][0], 0, "the journal is not hot");
    files.iter().zip(contents).for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
}

#[test]
fn a_commit_that_a_kill_cut_short_is_undone_in_the_copy_alone() {
    let fixture = Fixture::new(&[]);
    kill_in_a_commit(&fixture);
    assert_eq!(query(&fixture, "SELECT count(*) AS n FROM t", &[]), Ok(json!([{"n": 4}])));
    assert!(fixture.root.join("app.db-journal").exists());
}

#[test]
fn a_journal_cannot_make_the_host_delete_a_file() {
    let fixture = Fixture::new(&[]);
    kill_in_a_commit(&fixture);
    let (canary, journal) =
        (fixture.folder.path().join("canary"), fixture.root.join("app.db-journal"));
    fs::write(&canary, "x").unwrap();
    // The record of a commit over several databases: a name, its length and sum, and the magic number.
    let (name, old) = (canary.to_str().unwrap().as_bytes(), fs::read(&journal).unwrap());
    let [length, sum] =
        [name.len() as u32, name.iter().map(|&byte| u32::from(byte)).sum()].map(u32::to_be_bytes);
    fs::write(journal, [&old, &[0, 4, 0, 1][..], name, &length, &sum, &old[..8]].concat()).unwrap();
    assert_eq!(query(&fixture, "SELECT count(*) AS n FROM t", &[]), Ok(json!([{"n": 4}])));
    assert!(canary.exists());
}

#[test]
fn a_snapshot_of_a_busy_database_is_whole_and_up_to_date() {
    let fixture = Fixture::new(&[]);
    let database = database(&fixture, "wal");
    // Each row has a page of its own, and the log starts afresh every few commits.
    let spread = "PRAGMA wal_autocheckpoint = 20; UPDATE t SET n = 0, v = zeroblob(3000)";
    database.execute_batch(spread).unwrap();
    let (done, (committed, commits)) = (&AtomicBool::new(false), std::sync::mpsc::sync_channel(8));
    let seen: Vec<_> = thread::scope(|scope| {
        scope.spawn(move || {
            for count in (1_u64..).take_while(|_| !done.load(Ordering::Relaxed)) {
                database.execute_batch("UPDATE t SET n = n + 1").unwrap();
                committed.send(count).ok();
            }
        });
        let sql = "SELECT min(n) AS low, max(n) AS high FROM t";
        let look = |_| (commits.iter().nth(6).unwrap(), query(&fixture, sql, &[]));
        let seen = (0..100).map(look).collect();
        done.store(true, Ordering::Relaxed);
        drop(commits);
        seen
    });
    for (committed, rows) in seen {
        let row = &rows.unwrap()[0];
        assert_eq!(row["low"], row["high"]);
        assert!(row["low"].as_u64().unwrap() >= committed);
    }
}

#[test]
fn sql_that_writes_or_attaches_is_denied() {
    let fixture = Fixture::new(&[]);
    let _database = database(&fixture, "wal");
    let other = fixture.folder.path().join("outside/other.db");
    for sql in [
        "DELETE FROM t RETURNING n",
        "INSERT INTO t VALUES (5, 5)",
        "DROP TABLE t",
        "CREATE TEMP TABLE u (n)",
        "PRAGMA user_version = 2",
        "PRAGMA wal_checkpoint",
        "PRAGMA hard_heap_limit = 0",
        "VACUUM",
        &format!("VACUUM INTO '{}'", other.display()),
        &format!("ATTACH '{}' AS other", other.display()),
    ] {
        let result = query(&fixture, sql, &[]);
        assert!(matches!(result, Err(Error::Denied(_))), "{sql}: {result:?}");
    }
    assert!(!other.exists());
}

#[test]
fn a_mistake_in_a_query_is_named() {
    let fixture = Fixture::new(&[]);
    assert!(matches!(query(&fixture, "SELECT 1", &[]), Err(Error::NotFound(_))));
    let _database = database(&fixture, "wal");
    for (sql, parameters, complaint) in [
        ("SELEC 1", &[][..], "syntax error"),
        ("SELECT * FROM absent", &[], "no such table: absent"),
        ("SELECT 1; SELECT 2", &[], "Multiple statements"),
        ("-- nothing", &[], "SQL is empty"),
        ("SELECT n, v AS n FROM t", &[], "two columns are called `n`"),
        ("SELECT ?", &[], "parameters"),
        ("SELECT ?", &[json!({})], "the SQL parameter {}"),
    ] {
        assert_invalid(query(&fixture, sql, parameters), complaint);
    }
}

#[test]
fn too_large_a_result_or_database_ends_the_run() {
    for (limit, sql) in [
        ("http-body", &*format!("{ENDLESS} SELECT i FROM n")),
        ("http-body", "SELECT zeroblob(1000000000)"),
        ("workspace", "SELECT 1"),
    ] {
        let fixture = Fixture::new(&[&format!("{limit}=1KiB")]);
        let _database = database(&fixture, "wal");
        assert_eq!(query(&fixture, sql, &[]), Err(Error::Halted), "{sql}");
        fixture.test_env.assert_ended_by(limit);
    }
}

#[test]
fn an_endless_query_stops_when_the_run_does() {
    let fixture = Fixture::new(&[]);
    let _database = database(&fixture, "wal");
    thread::scope(|scope| {
        let endless =
            scope.spawn(|| query(&fixture, &format!("{ENDLESS} SELECT max(i) FROM n"), &[]));
        fixture.test_env.context.activity.halt(Outcome::error("out of time"));
        assert_eq!(endless.join().unwrap(), Err(Error::Halted));
    });
}
