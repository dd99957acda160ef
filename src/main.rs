//! The `wade` program.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread exists yet.
    unsafe { wade::main() }
}
