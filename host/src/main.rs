//! The `holdgate` binary.

fn main() -> std::process::ExitCode {
    holdgate::cli::main()
}
