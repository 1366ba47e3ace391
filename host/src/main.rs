fn main() -> std::process::ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    load_no_name_service();
    probehost::cli::main()
}

/// A static glibc would load this machine's modules to look up a user or a host, and can crash in
/// those of another version. These services are built in.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
fn load_no_name_service() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"passwd", c"files"), (c"hosts", c"files dns")] {
        // SAFETY: both strings end in a zero, and there is no other thread yet.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
