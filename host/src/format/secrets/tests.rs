use proptest::prelude::*;

use super::names::{Hint, hint};
use super::*;
use crate::util::fixed_cases::fixed_cases;

fn without(text: &str, found: Vec<Found>) -> String {
    replace(text, found.into_iter().map(|it| it.value), "X")
}

fn redacted(text: &str, syntax: Syntax) -> String {
    without(text, find(text.as_bytes(), syntax))
}

fn redacted_command(line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let found = words.iter().zip(find_in_words(&words));
    Vec::from_iter(found.map(|(word, found)| without(word, found))).join(" ")
}

/// Put together here, so that no scanner takes this file for a leak.
fn token(prefix: &str, length: usize) -> String {
    prefix.to_owned() + &"A1B2".repeat(length / 4)
}

fn key_block(line_break: &str) -> String {
    let [begin, end] = ["BEGIN", "END"].map(|it| format!("-----{it} RSA PRIVATE KEY-----"));
    [begin, token("", 64), token("", 8), end].join(line_break)
}

#[test]
fn a_name_marks_a_secret_by_its_words() {
    let strong = "API_KEY apiKey x-api-key GH_TOKEN PGPASSWORD Authorization DB_PASS _authToken";
    let weak = "SECRET_KEY_BASE --key sshKey --password-file --no-password --auth-type";
    let none = "PATH KEYTIMEOUT MONKEY MAX_TOKENS GIT_AUTHOR_NAME COMPASS --keymap";
    for (names, expected) in [(strong, Some(Hint::Strong)), (weak, Some(Hint::Weak)), (none, None)]
    {
        for name in names.split(' ') {
            assert_eq!(hint(name), expected, "{name}");
        }
    }
}

#[test]
fn a_command_loses_its_secrets() {
    for (command, expected) in [
        ("env A_KEY=abc MODE=x app", "env A_KEY=X MODE=x app"),
        (
            "app --api-key=abc --token def -password 'a b;c'",
            "app --api-key=X --token X -password X",
        ),
        ("app '--password=a b;c' --key canary-4711", "app --password=X --key X"),
        ("app --env=API_KEY=abc -c db.password=abc", "app --env=API_KEY=X -c db.password=X"),
        ("app redis://:p@ss@host/0 https://me:pw@host", "app redis://:X@host/0 https://me:X@host"),
        ("app 'https://a/b?q=1&access_token=abc&c=d'", "app https://a/b?q=1&access_token=X&c=d"),
        ("app -u 'me:a b' --user=me:abc -ume:abc", "app -u me:X --user=me:X -ume:X"),
        ("app -H 'Authorization: Bearer abc'", "app -H Authorization: Bearer X"),
        ("app -H 'X-Api-Key: abc' -H 'Cookie: a=b; c=d'", "app -H X-Api-Key: X -H Cookie: X"),
        (r#"app '{"apiKey": "abc", "a": "b"}'"#, r#"app {"apiKey": "X", "a": "b"}"#),
        (r#"sh -c "TOKEN='a b' PASS=\$P app""#, "sh -c TOKEN='X' PASS=$P app"),
        (
            "sh -c 'A_KEY=abc app --token abc; b -u me:abc'",
            "sh -c A_KEY=X app --token X; b -u me:X",
        ),
        (
            r#"sh -c 'a -H "Authorization: Basic abc" --secret "a b" c'"#,
            r#"sh -c a -H "Authorization: Basic X" --secret "X" c"#,
        ),
    ] {
        assert_eq!(redacted_command(command), expected);
    }
}

#[test]
fn an_innocent_command_stays_as_it_is() {
    for command in [
        "app --keymap=vi --max-tokens 100 --max-token 100 --key=2 --key ctrl+f12 --sort-key name",
        "app --api-key made-up --token=sk-made-up-1234567890abc --password={password} --token $TOKEN",
        "app --no-password notes.txt --password-file secrets --auth-type oauth2 --token --verbose",
        "app --credentials creds.json --private-key ~/.ssh/id --show-token notes",
        "vim -u NONE -u scp://host/a -u 1000:1000 --user-agent a:b -u localhost:8080",
        "app ssh://git@host/a http://host:80?to=a@b http://host/?key=name disk-full-0123456789abc",
        r#"sh -c 'printf "Password: "; read a; echo "the token is in $KEY"; AUTH=1 app'"#,
    ] {
        assert_eq!(redacted_command(command), shlex::split(command).unwrap().join(" "));
    }
}

#[test]
fn a_variable_is_searched_by_its_name_and_in_its_value() {
    for (name, value, expected) in [
        ("DB_KEY", "a b", "X"),
        ("Authorization", "Bearer abc", "Bearer X"),
        ("DATABASE_URL", "postgres://me:abc@db/x", "postgres://me:X@db/x"),
        ("CONNECTION", "Server=a;Password=abc;Port=1", "Server=a;Password=X;Port=1"),
        ("AUTH", "Bearer {password}", "Bearer {password}"),
        ("AUTH", "1", "1"),
    ] {
        assert_eq!(without(value, find_in_variable(name, value)), expected);
    }
}

#[test]
fn settings_lose_their_secrets() {
    for (text, expected) in [
        ("A=b\nexport API_KEY=\"first 1\" # note\n", "A=b\nexport API_KEY=\"X\" # note\n"),
        ("db:\n  password: hun;ter # note\n", "db:\n  password: X # note\n"),
        (r#"{"a": 1, "clientSecret": "a\"bcd"}"#, r#"{"a": 1, "clientSecret": "X"}"#),
        ("\textraheader = AUTHORIZATION: basic second2", "\textraheader = AUTHORIZATION: basic X"),
        ("//host/:_authToken=abcdef", "//host/:_authToken=X"),
        ("machine a login b password canary-4711", "machine a login b password X"),
        ("<password>canary-4711</password>", "<password>X</password>"),
    ] {
        assert_eq!(redacted(text, Syntax::Settings), expected);
    }
    assert_eq!(redacted("login(password='hunter22')", Syntax::Code), "login(password='X')");
}

#[test]
fn innocent_settings_and_code_stay_as_they_are() {
    let settings = r#"
        key = "ctrl+shift+f12"
        env_key = "OPENAI_API_KEY"
        token: ${{ secrets.TOKEN }}
        max_tokens = 100000
        { "jsonwebtoken": "^9.0.0", "password": "Password", "token": null, "key": "item-1234" }
        Pass --token to log in. The password is asked for once. The secret: nobody knows."#;
    assert_eq!(redacted(settings, Syntax::Settings), settings);
    let code = r#"
        token = lexer.next_token2()
        password = input("Password: ") + " and 1 more"
        header = "-----BEGIN PRIVATE KEY-----"; url = f"https://{user}:{password}@host?token={token}""#;
    assert_eq!(redacted(code, Syntax::Code), code);
    assert!(!holds_private_key(code.as_bytes()));
}

#[test]
fn a_token_is_found_by_its_form_wherever_it_stands() {
    let jwt = [token("eyJ", 12), token("eyJ", 12), token("", 12)].join(".");
    let prefixes = [("sk-ant-api03-", 40), ("ghp_", 36), ("AKIA", 16), ("xoxb-", 24), ("AIza", 36)];
    for token in prefixes.map(|(prefix, length)| token(prefix, length)).into_iter().chain([jwt]) {
        for before in ["", "a ", "\x1b[1m", r"a\n", r"\u001b[0m"] {
            for syntax in [Syntax::Command, Syntax::Settings, Syntax::Code, Syntax::Output] {
                assert_eq!(redacted(&format!("{before}{token} b"), syntax), format!("{before}X b"));
            }
        }
    }
}

#[test]
fn a_private_key_loses_its_lines_and_keeps_what_is_between_them() {
    for line_break in ["\n", r"\n", "\x1b[0m\r\n"] {
        let expected =
            key_block(line_break).replace(&token("", 64), "X").replace(&token("", 8), "X");
        assert_eq!(redacted(&key_block(line_break), Syntax::Output), expected);
    }
    assert!(holds_private_key(key_block("\n").as_bytes()));
    assert!(holds_private_key(b"\x30\x82\x04\xbe\x02\x01\x00\x30\x0d"));
    assert!(!holds_private_key(b"\x30\x82\x03\x10\x30\x82\x01\xf8"));
}

fn hazards() -> impl Strategy<Value = String> {
    let pieces =
        r#"token|password|Bearer |--api-key|-u |\?|=|:| |"|'|\\|é|\n|\x1b|://|@|A1B2C3D4E5|sk-"#;
    proptest::string::string_regex(&format!("({pieces}){{0,24}}")).unwrap()
}

proptest! {
    #![proptest_config(fixed_cases(2000))]

    #[test]
    fn a_secret_begins_and_ends_between_characters(previous in hazards(), text in hazards()) {
        for syntax in [Syntax::Settings, Syntax::Code, Syntax::Output] {
            redacted(&text, syntax);
        }
        without(&text, find_in_words(&[&previous, &text]).remove(1));
    }

    #[test]
    fn json_stays_json_without_its_secrets(name in hazards(), text in hazards()) {
        let json = serde_json::json!({&name: text, "token": [name]}).to_string();
        let redacted = redacted(&json, Syntax::Output);
        prop_assert!(serde_json::from_str::<serde_json::Value>(&redacted).is_ok(), "{redacted}");
    }
}
