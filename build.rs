fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // See src/kafka/ffi/quick_find.rs. Other systems' linkers lack the option, and do without.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bins=-Wl,--wrap=rd_kafka_topic_partition_list_find");
    }
}
