fn main() {
    let code = laglens::run(std::env::args_os());
    // Skips the C exit handlers. OpenSSL's would free what librdkafka's threads still use, and
    // to stop those threads first takes longer than a look does.
    signal_hook::low_level::exit(code.into())
}
