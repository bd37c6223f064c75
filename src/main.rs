#[cfg(not(target_family = "wasm"))]
mod allocator;

fn main() -> std::process::ExitCode {
    // Mesa's device-selection layer prints "error: XDG_RUNTIME_DIR is invalid" where there is no desktop to ask.
    if cfg!(all(target_os = "linux", feature = "gui")) && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        #[allow(unsafe_code)]
        unsafe {
            std::env::set_var("NODEVICE_SELECT", "1")
        };
    }
    #[cfg(not(target_family = "wasm"))]
    return cinder::run(std::env::args_os());
    // In a browser, the page calls what `app/web` exports.
    #[cfg(target_family = "wasm")]
    {
        use cinder as _;
        std::process::ExitCode::SUCCESS
    }
}
