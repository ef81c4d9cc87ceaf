//! A stand-in for `rd_kafka_topic_partition_list_find`, which `build.rs` has the linker put in its place.
//!
//! librdkafka searches the list so far for every partition of an answer, and compares topic
//! names before numbers. For a group of 5,000 partitions that is 12 million string comparisons,
//! and a third of a look. This gives the same entry, and compares the numbers first.

use std::ffi::{CStr, c_char};

use rdkafka::bindings as rd;

use super::partition_list::entries;

/// Whether the linker has put `find` in the place of librdkafka's function.
pub fn is_quick_find_linked() -> bool {
    std::hint::black_box(rd::rd_kafka_topic_partition_list_find as *const ()) == find as *const ()
}

/// # Safety
/// `list` is live, and `topic` is a C string.
#[unsafe(export_name = "__wrap_rd_kafka_topic_partition_list_find")]
pub(super) unsafe extern "C" fn find(
    list: *const rd::rd_kafka_topic_partition_list_t,
    topic: *const c_char,
    partition: i32,
) -> *const rd::rd_kafka_topic_partition_t {
    // SAFETY: the entries live as long as the list. One that is known by its id alone has no name.
    let is_it = |entry: &*const rd::rd_kafka_topic_partition_t| unsafe {
        let name = || (**entry).topic.cast_const();
        (**entry).partition == partition
            && !name().is_null()
            && !topic.is_null()
            && CStr::from_ptr(name()) == CStr::from_ptr(topic)
    };
    // SAFETY: live by the contract.
    unsafe { entries(list) }.find(is_it).unwrap_or(std::ptr::null())
}
