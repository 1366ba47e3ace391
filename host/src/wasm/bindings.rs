//! The code generated from `wit/`.

wasmtime::component::bindgen!({
    path: "wit",
    world: "probe",
    imports: { default: trappable },
    trappable_error_type: { "probehost:probe/types.error" => crate::rig::Error },
});

pub use self::probehost::probe as wit;
