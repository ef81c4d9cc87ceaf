//! Puts our guards between librdkafka and five of its own functions.
//!
//! Three of its source files are compiled again, with those calls renamed to functions in `src/kafka/rdkafka/ffi`. Each
//! copy also gets an empty function that laglens calls. Any linker must then take our copy, and so has no need of
//! librdkafka's own. If it took both, it would fail on the duplicates.

use std::path::PathBuf;
use std::{env, fs};

/// Each file, with the calls to rename. A call to `NAME` becomes one to `laglens_NAME`.
const GUARDED: [(&str, &[&str]); 3] = [
    ("rdkafka_admin", &["rd_kafka_buf_new_shadow", "rd_kafka_handle_OffsetFetch"]),
    ("rdkafka_request", &["rd_kafka_topic_partition_list_find"]),
    ("rdkafka_msgset_reader", &["rd_gz_decompress", "rd_kafka_lz4_decompress"]),
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let librdkafka = PathBuf::from(env::var_os("DEP_RDKAFKA_ROOT").expect("rdkafka-sys builds librdkafka from source"));
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (file, calls) in GUARDED {
        let copy = out.join(format!("guarded_{file}.c"));
        let source = format!("#include \"{file}.c\"\nvoid laglens_link_{file}(void) {{}}\n");
        fs::write(&copy, source).expect("OUT_DIR is writable");
        let mut build = cc::Build::new();
        build
            .file(copy)
            .include(librdkafka.join("src"))
            .includes(["DEP_OPENSSL_INCLUDE", "DEP_Z_INCLUDE"].into_iter().filter_map(env::var_os))
            .warnings(false);
        for call in calls {
            build.define(call, format!("laglens_{call}").as_str());
        }
        build.compile(&format!("guarded_{file}"));
    }
}
