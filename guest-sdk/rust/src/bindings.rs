//! The generated bindings, kept in one private place so that no author's code depends on them.

#![allow(missing_docs)]

wit_bindgen::generate!({ path: "wit", world: "probe", pub_export_macro: true });

pub(crate) use probehost::probe as wit;
