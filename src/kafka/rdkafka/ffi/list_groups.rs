//! ListConsumerGroups, and the older listing that also knows groups of other kinds.

use std::ffi::{c_char, c_int};
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as rd;

use super::client::Client;
use super::describe_group::{protocol, state};
use super::error::check_borrowed;
use super::owned::{items, millis, text};
use super::request::Call;
use crate::kafka::api::{AnyResponse, ErrorCode, ListedGroups};
use crate::snapshot::{GroupState, KafkaRelease, Listing, Protocol};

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
    /// Blocks. No other call shows a streams or a share group. It describes each group as a classic one, so
    /// those of other protocols come without a protocol type.
    pub fn list_all_groups(&self, timeout: Duration) -> Result<Vec<(i32, Listing)>, ErrorCode> {
        let mut list = ptr::null();
        // SAFETY: `list` is set only when there is one, which is then ours to free. Its strings are copied first.
        unsafe {
            let code = ErrorCode(rd_kafka_list_groups(self.handle.get(), ptr::null(), &mut list, millis(timeout)));
            let Some(found) = list.as_ref() else { return code.check().map(|()| Vec::new()) };
            let listing = |index| {
                let group = found.groups.add(index);
                let name = text((*group).group).unwrap_or_default().into();
                let listing = match text((*group).protocol_type).as_deref() {
                    None | Some("" | "consumer") => Listing::new(name, GroupState::Unknown, None),
                    Some(other) => Listing::of_other_type(name, other.into()),
                };
                ((*group).broker.id, listing)
            };
            let groups = (0..usize::try_from(found.group_cnt).unwrap_or(0)).map(listing).collect();
            rd::rd_kafka_group_list_destroy(list);
            // A list that is called partial lacks a broker that did not answer.
            if code == ErrorCode::PARTIAL { Err(ErrorCode::TIMED_OUT) } else { code.check().map(|()| groups) }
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
            let name = text(rd::rd_kafka_ConsumerGroupListing_group_id(group)).unwrap_or_default().into();
            Listing::new(name, state(rd::rd_kafka_ConsumerGroupListing_state(group), protocol), protocol)
        };
        let groups = items(result, rd::rd_kafka_ListConsumerGroups_result_valid);
        let lacks_types = groups.iter().any(|it| protocol(rd::rd_kafka_ConsumerGroupListing_type(*it)).is_none());
        Ok(AnyResponse::ListGroups(ListedGroups {
            release: if lacks_types { KafkaRelease::Before3_8 } else { KafkaRelease::Recent },
            groups: groups.into_iter().map(listing).collect(),
            is_of_consumers_only: true,
        }))
    }
}
