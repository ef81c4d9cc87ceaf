fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // See quick_find.rs and short_assignment.rs in src/kafka/rdkafka/ffi. Other systems' linkers lack the option, and do without.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-Wl,--wrap=rd_kafka_topic_partition_list_find");
        println!("cargo::rustc-link-arg-bins=-Wl,--wrap=rd_kafka_buf_new_shadow");
    }
}
