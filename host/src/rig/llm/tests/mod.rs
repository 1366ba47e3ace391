mod agent_tools;
mod dialects;
mod histories;
mod official_client;
mod properties;
mod routes;
mod scripts;

use serde_json::{Value, json};

use super::{Model, Script};
use crate::format::target::Target;
use crate::rig::testing::{TEST_TIMEOUT, TestEnv};
use crate::rig::{Result, parse_options};

struct Fixture {
    model: Model,
    http: reqwest::Client,
    test_env: TestEnv,
}

/// What a plain HTTP client got.
struct Received {
    status: u16,
    body: String,
    is_whole: bool,
}

impl Fixture {
    fn new(limits: &[&str]) -> Self {
        Self::on(TestEnv::with_limits(limits), "")
    }

    /// `sections` go into the target file.
    fn on(test_env: TestEnv, sections: &str) -> Self {
        let target = Target::parse(&format!("version = 2\nname = 'app'\n{sections}")).unwrap();
        let http = reqwest::Client::builder().no_proxy().timeout(TEST_TIMEOUT).build().unwrap();
        Self { model: Model::start(&test_env.context, &target).unwrap(), http, test_env }
    }

    fn route(&self, rule: Value) -> Result<u32> {
        self.model.route(parse_options("rule", &rule.to_string())?)
    }

    /// Gives every request from now on this script.
    fn play(&self, script: Value) {
        self.route(json!({"script": script})).unwrap();
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.test_env.folder.path().join("model.jsonl")).unwrap()
    }

    /// Gives `None` if the connection broke before the headers.
    fn post(&self, body: &Value) -> Option<Received> {
        self.post_to("/v1/chat/completions", body)
    }

    fn post_to(&self, path: &str, body: &impl ToString) -> Option<Received> {
        let request = self.http.post(format!("http://{}{path}", self.model.address()));
        let request = request.header("X-Caller", "caller-7").body(body.to_string());
        self.test_env.context.runtime.block_on(async {
            let mut response = request.send().await.ok()?;
            let mut body = Vec::new();
            let is_whole = loop {
                match response.chunk().await {
                    Ok(Some(chunk)) => body.extend(chunk),
                    end => break end.is_ok(),
                }
            };
            let (status, body) = (response.status().as_u16(), String::from_utf8(body).unwrap());
            Some(Received { status, body, is_whole })
        })
    }
}

fn chat(text: &str, stream: bool) -> Value {
    json!({"model": "m", "stream": stream, "messages": [{"role": "user", "content": text}]})
}

fn script(steps: Value) -> Script {
    parse_options("script", &steps.to_string()).unwrap()
}
