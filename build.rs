//! Puts our guards between librdkafka and five of its own functions.
//!
//! Three of its source files are compiled again, with those calls renamed to functions in `src/kafka/rdkafka/ffi`. The
//! linker then has no need of librdkafka's own copies of the three. This works with the linker of every platform.

use std::env;
use std::path::PathBuf;

/// Each file, with the calls to rename. A call to `NAME` becomes one to `laglens_NAME`.
const GUARDED: [(&str, &[&str]); 3] = [
    ("rdkafka_admin", &["rd_kafka_buf_new_shadow", "rd_kafka_handle_OffsetFetch"]),
    ("rdkafka_request", &["rd_kafka_topic_partition_list_find"]),
    ("rdkafka_msgset_reader", &["rd_gz_decompress", "rd_kafka_lz4_decompress"]),
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let librdkafka = PathBuf::from(env::var_os("DEP_RDKAFKA_ROOT").expect("rdkafka-sys builds librdkafka from source"));
    for (file, calls) in GUARDED {
        let mut build = cc::Build::new();
        build
            .file(librdkafka.join(format!("src/{file}.c")))
            .includes(env::var_os("DEP_OPENSSL_INCLUDE"))
            .warnings(false);
        for call in calls {
            build.define(call, format!("laglens_{call}").as_str());
        }
        build.link_lib_modifier("+whole-archive").compile(&format!("guarded_{file}"));
    }
}
