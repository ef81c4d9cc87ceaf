//! Spares librdkafka a search while it parses a group's commits. `build.rs` has it call these functions in the
//! place of its own.
//!
//! For each partition of the response, librdkafka searches all those before it for a duplicate. With 5,000 partitions
//! that takes half of a look. `Commits` drops duplicates anyway.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

type List = *mut c_void;

unsafe extern "C" {
    fn rd_kafka_topic_partition_list_find(list: List, topic: *const c_char, partition: i32) -> *mut c_void;

    fn rd_kafka_handle_OffsetFetch(
        client: *mut c_void,
        broker: *mut c_void,
        error: c_int,
        response: *mut c_void,
        request: *mut c_void,
        commits: *mut List,
        updates_partitions: u8,
        adds_partitions: u8,
        allows_retry: u8,
    ) -> c_int;
}

thread_local! {
    /// While this thread parses commits into a new list, this points to where the parser keeps that list.
    static NEW_LIST: Cell<*const List> = const { Cell::new(ptr::null()) };
}

/// # Safety
/// The arguments are valid for `rd_kafka_handle_OffsetFetch`.
#[unsafe(export_name = "laglens_rd_kafka_handle_OffsetFetch")]
unsafe extern "C" fn parse_commits(
    client: *mut c_void,
    broker: *mut c_void,
    error: c_int,
    response: *mut c_void,
    request: *mut c_void,
    commits: *mut List,
    updates_partitions: u8,
    adds_partitions: u8,
    allows_retry: u8,
) -> c_int {
    // SAFETY: `commits` points to the caller's variable, and the arguments are passed on unchanged.
    unsafe {
        if adds_partitions != 0 && (*commits).is_null() {
            NEW_LIST.set(commits);
        }
        let outcome = rd_kafka_handle_OffsetFetch(
            client,
            broker,
            error,
            response,
            request,
            commits,
            updates_partitions,
            adds_partitions,
            allows_retry,
        );
        NEW_LIST.set(ptr::null());
        outcome
    }
}

/// # Safety
/// The arguments are valid for `rd_kafka_topic_partition_list_find`.
#[unsafe(export_name = "laglens_rd_kafka_topic_partition_list_find")]
unsafe extern "C" fn find(list: List, topic: *const c_char, partition: i32) -> *mut c_void {
    // SAFETY: `NEW_LIST` is null outside `parse_commits`, whose caller's variable outlives that call.
    unsafe {
        if NEW_LIST.get().as_ref() == Some(&list) {
            return ptr::null_mut();
        }
        rd_kafka_topic_partition_list_find(list, topic, partition)
    }
}
