//! Requests, responses and errors, named as Kafka's protocol names them, and the trait that carries them.

mod advice;
mod batches;
mod error;
mod messages;
mod routing;
pub mod topic_config;
mod transport;
pub mod wire;

pub use batches::{AbortedTransaction, Batches, RawRecord};
pub use error::{Error, ErrorCode, Retry};
pub use messages::*;
pub use routing::{PARTITIONS_FOR_DIRECT_CLIENT, Route};
pub(super) use routing::{only_for_direct_client, only_for_librdkafka};
pub use transport::{COORDINATOR, Delivery, Ticket, Transport};

/// The offsets topic. The leaders of its partitions are the coordinators.
pub const OFFSETS_TOPIC: &str = "__consumer_offsets";

/// A static member of a KIP-848 or streams group has this epoch once it has closed.
pub const DEPARTED_EPOCH: i32 = -2;

/// Amazon MSK fails a login with these words when clients log in too often. The credentials may be right.
pub const TOO_MANY_CONNECTS: &str = "Too many connects";

/// The partition of the offsets topic that holds a group, by Java's `String.hashCode`.
pub fn partition_of(group: &str, partitions: usize) -> Option<i32> {
    let hash = group.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash.checked_abs().unwrap_or(0).checked_rem(i32::try_from(partitions).ok()?)
}

#[cfg(test)]
mod tests {
    use super::partition_of;

    #[test]
    fn a_group_is_found_by_javas_hash_of_its_name() {
        // The hashes are 99162322, -109829509, 1772899 and the smallest integer.
        let cases = [("hello", 22), ("billing", 9), ("😀", 49), ("polygenelubricants", 0)];
        for (group, partition) in cases {
            assert_eq!(partition_of(group, 50), Some(partition), "{group}");
        }
        assert_eq!(partition_of("hello", 0), None);
    }
}
