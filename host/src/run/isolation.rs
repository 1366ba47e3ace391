//! Decides whether a run may go on where the system gives no namespaces.

use anyhow::{Result, ensure};

use super::{Isolation, Job, Supervisor};
use crate::format::probe::Description;

const HOW_TO_ENABLE: &str = "On Ubuntu, allow them with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; \
    elsewhere check `sysctl user.max_user_namespaces`; in Docker, pass `--security-opt seccomp=unconfined \
    --security-opt systempaths=unconfined --security-opt apparmor=unconfined`.";

impl Job<'_> {
    /// Whether the next run is confined. It is an error if it cannot be and has to be.
    pub(super) fn is_confined(&self) -> Result<bool> {
        self.probe.accepts(self.settings.isolation)?;
        match self.unconfined_because.get() {
            _ if self.settings.isolation == Isolation::Off => Ok(false),
            Some(Some(reason)) => self.ensure_may_run_unconfined(reason).map(|()| false),
            _ => Ok(true),
        }
    }

    /// Records that a run ended without being refused its namespaces.
    pub(super) fn keep_isolation(&self) {
        self.unconfined_because.get_or_init(|| None);
    }

    /// Lets this and all later runs go on without namespaces, if that is allowed.
    pub(super) fn give_up_isolation(
        &self,
        reason: &str,
        supervisor: &dyn Supervisor,
    ) -> Result<()> {
        self.ensure_may_run_unconfined(reason)?;
        if self.unconfined_because.set(Some(reason.to_owned())).is_ok() {
            supervisor.warn(&format!(
                "running WITHOUT isolation, because user namespaces are unavailable ({reason}). The probe can make \
                 the target read and write your files. The target's proxy variables point at a closed loopback port, but \
                 a program that ignores them can reach the internet. {HOW_TO_ENABLE}"
            ));
        }
        ensure!(
            self.unconfined_because.get() != Some(&None),
            "earlier runs had namespaces, but this one could not get them: {reason}"
        );
        Ok(())
    }

    fn ensure_may_run_unconfined(&self, reason: &str) -> Result<()> {
        let Description { name, needs_isolation, .. } = &self.probe.description;
        ensure!(
            !needs_isolation,
            "the keys that {name} presses can run any command, so it needs user namespaces: {reason}. {HOW_TO_ENABLE}"
        );
        ensure!(
            self.settings.isolation != Isolation::Required,
            "--isolation required needs user namespaces: {reason}. {HOW_TO_ENABLE}"
        );
        ensure!(
            self.probe.is_trusted,
            "this file is not one of the shipped probes, and unconfined it could do whatever you can, \
             so it needs user namespaces: {reason}. {HOW_TO_ENABLE} Or, if you trust the file, pass \
             --isolation off"
        );
        Ok(())
    }
}
