//! ListConsumerGroups, and the older listing that also knows groups of other kinds.

use std::ffi::{c_char, c_int};
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as rd;

use super::client::Client;
use super::describe_group::{protocol, state};
use super::error::check_borrowed;
use super::owned::{c_name, items, millis, text};
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode};
use crate::snapshot::{Listing, Protocol};

unsafe extern "C" {
    // Declared again to return the code as an integer.
    fn rd_kafka_list_groups(
        client: *mut rd::rd_kafka_t,
        group: *const c_char,
        list: *mut *const rd::rd_kafka_group_list,
        timeout_ms: c_int,
    ) -> c_int;
}

impl Client {
    /// Whether a broker lists the name as a group of any kind. Blocks. No other call shows a
    /// share group: described, it looks like one that does not exist.
    pub fn is_listed(&self, group: &str, timeout: Duration) -> bool {
        let group = c_name(group);
        let mut list = ptr::null();
        // SAFETY: `list` is set only when there is one, which is then ours to free.
        unsafe {
            rd_kafka_list_groups(self.handle.get(), group.as_ptr(), &mut list, millis(timeout));
            let Some(found) = list.as_ref().map(|list| list.group_cnt > 0) else { return false };
            rd::rd_kafka_group_list_destroy(list);
            found
        }
    }
}

pub(super) fn send(call: &Call) {
    // SAFETY: all three are live, and the call copies the options.
    unsafe { rd::rd_kafka_ListConsumerGroups(call.client.handle.get(), call.options.get(), call.client.events.get()) }
}

/// # Safety
/// `result` is a live ListConsumerGroups result without an error.
pub(super) unsafe fn parse(result: *const rd::rd_kafka_event_t) -> Result<AnyResponse, ErrorCode> {
    // SAFETY: the errors and listings live as long as the result.
    unsafe {
        // A list that is cut short looks like a success but for these.
        for error in items(result, rd::rd_kafka_ListConsumerGroups_result_errors) {
            check_borrowed(error)?;
        }
        let listing = |group| {
            // A broker before Kafka 3.8 gives no type, and has only classic groups.
            let protocol = protocol(rd::rd_kafka_ConsumerGroupListing_type(group)).or(Some(Protocol::Classic));
            Listing {
                name: text(rd::rd_kafka_ConsumerGroupListing_group_id(group)).unwrap_or_default().into(),
                state: state(rd::rd_kafka_ConsumerGroupListing_state(group), protocol),
                protocol,
            }
        };
        let groups = items(result, rd::rd_kafka_ListConsumerGroups_result_valid);
        Ok(AnyResponse::ListGroups(groups.into_iter().map(listing).collect()))
    }
}
