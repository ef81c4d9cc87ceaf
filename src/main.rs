#[cfg(target_os = "linux")]
#[path = "kafka/rdkafka/ffi/large_batches.rs"]
mod large_batches;
#[cfg(target_os = "linux")]
#[path = "kafka/rdkafka/ffi/short_assignment.rs"]
mod short_assignment;
#[cfg(target_os = "linux")]
#[path = "kafka/rdkafka/ffi/wide_commits.rs"]
mod wide_commits;

fn main() {
    let code = laglens::run(std::env::args_os());
    // Skips the C exit handlers. OpenSSL's would free what librdkafka's threads still use, and
    // to stop those threads first takes longer than a look does.
    signal_hook::low_level::exit(code.into())
}
