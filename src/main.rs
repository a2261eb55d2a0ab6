fn main() -> std::process::ExitCode {
    csvreg::run(std::env::args_os())
}
