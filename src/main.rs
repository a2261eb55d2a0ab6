mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::ExitWhenFull = allocator::ExitWhenFull;

fn main() -> std::process::ExitCode {
    csvreg::run(std::env::args_os())
}
