fn main() -> std::process::ExitCode {
    kdump::main()
}
