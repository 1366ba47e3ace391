//! A tool that must ask first stops its session until somebody answers.

use probehost_sdk::http::Request;
use probehost_sdk::{Result, json};
use serde::Deserialize;

use crate::{Session, Setup};

impl Setup<'_> {
    /// Makes one action, such as `shell`, ask for permission. All others stay allowed.
    #[track_caller]
    pub fn ask_before(&self, action: &str) -> Result<()> {
        let rule = |action, effect| json!({"action": action, "resource": "*", "effect": effect});
        self.configure(json!({"permissions": [rule("*", "allow"), rule(action, "ask")]}))
    }
}

impl Session {
    /// The ids of the permissions that it waits for.
    #[track_caller]
    pub fn pending_permissions(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Permission {
            id: String,
        }
        let pending: Vec<Permission> = self.api.data(Request::get(&self.path("/permission")))?;
        Ok(pending.into_iter().map(|it| it.id).collect())
    }

    /// Waits until it asks for a permission, and gives that one's id. Fails `server-asks`.
    #[track_caller]
    pub fn wait_for_permission(&self) -> Result<String> {
        let check = self.api.probe.check("server-asks").expecting("a permission to be pending");
        self.api.eventually(check, || Ok(self.pending_permissions()?.into_iter().next()))
    }
}
