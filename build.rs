/// See wide_commits.rs, short_assignment.rs and large_batches.rs in src/kafka/rdkafka/ffi.
const WRAPPED: [&str; 5] = [
    "rd_kafka_handle_OffsetFetch",
    "rd_kafka_topic_partition_list_find",
    "rd_kafka_buf_new_shadow",
    "rd_gz_decompress",
    "rd_kafka_lz4_decompress",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Other systems' linkers lack the option, and do without.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        WRAPPED.iter().for_each(|function| println!("cargo::rustc-link-arg-bins=-Wl,--wrap={function}"));
    }
}
