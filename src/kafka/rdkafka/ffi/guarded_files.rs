//! Makes the linker take the files of librdkafka that `build.rs` has compiled with our guards.

// SAFETY: `build.rs` defines each of these as an empty function without arguments.
unsafe extern "C" {
    safe fn laglens_link_rdkafka_admin();
    safe fn laglens_link_rdkafka_request();
    safe fn laglens_link_rdkafka_msgset_reader();
}

/// The calls do nothing. They only have to be in the program.
pub fn link() {
    laglens_link_rdkafka_admin();
    laglens_link_rdkafka_request();
    laglens_link_rdkafka_msgset_reader();
}
