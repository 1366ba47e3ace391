//! Ways of starting a program that make a fault in its memory show more surely.

use serde::{Deserialize, Serialize};

/// glibc then fills freed memory, reuses none at once, and checks each block that comes back.
const HEAP_CHECKS: [(&str, &str); 4] = [
    ("MALLOC_PERTURB_", "165"),
    ("MALLOC_CHECK_", "3"),
    ("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"),
    ("LD_PRELOAD", "libc_malloc_debug.so.0"),
];

/// They help to find a failure's steps. No verdict and no rate rests on them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Aids {
    /// Its addresses are not randomised.
    pub fixed_addresses: bool,
    pub heap_checks: bool,
}

impl Aids {
    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }

    pub fn variables(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        HEAP_CHECKS.into_iter().filter(move |_| self.heap_checks)
    }

    /// What to put before a command in a shell, to the same effect.
    pub fn in_a_shell(self) -> String {
        let variables = self.variables().map(|(name, value)| format!("{name}={value}"));
        let command = self.fixed_addresses.then(|| "setarch -R".to_owned());
        Vec::from_iter(variables.chain(command)).join(" ")
    }
}
