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
use crate::rig::testing::{Bench, PATIENCE};
use crate::rig::{Result, parse_options};

struct Fixture {
    model: Model,
    http: reqwest::Client,
    bench: Bench,
}

/// What a plain HTTP client got.
struct Received {
    status: u16,
    body: String,
    is_whole: bool,
}

impl Fixture {
    fn new(limits: &[&str]) -> Self {
        Self::on(Bench::with_limits(limits), "")
    }

    /// `sections` go into the target file.
    fn on(bench: Bench, sections: &str) -> Self {
        let target = Target::parse(&format!("version = 2\nname = 'app'\n{sections}")).unwrap();
        let http = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
        Self { model: Model::start(&bench.context, &target).unwrap(), http, bench }
    }

    fn route(&self, rule: Value) -> Result<u32> {
        self.model.route(parse_options("rule", &rule.to_string())?)
    }

    /// Gives every request from now on this script.
    fn play(&self, script: Value) {
        self.route(json!({"script": script})).unwrap();
    }

    /// Gives `None` if the connection broke before the headers.
    fn post(&self, body: &Value) -> Option<Received> {
        self.post_to("/v1/chat/completions", body)
    }

    fn post_to(&self, path: &str, body: &Value) -> Option<Received> {
        let request = self.http.post(format!("http://{}{path}", self.model.address()));
        let request = request.header("X-Caller", "caller-7").body(body.to_string());
        self.bench.context.runtime.block_on(async {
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
