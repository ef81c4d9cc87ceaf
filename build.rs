/// See wide_commits.rs and short_assignment.rs in src/kafka/rdkafka/ffi.
const WRAPPED: [&str; 3] =
    ["rd_kafka_handle_OffsetFetch", "rd_kafka_topic_partition_list_find", "rd_kafka_buf_new_shadow"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Other systems' linkers lack the option, and do without.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        WRAPPED.iter().for_each(|function| println!("cargo::rustc-link-arg-bins=-Wl,--wrap={function}"));
    }
}
