//! The kinds of group that take Kafka 4.

use crate::members::{is_of_another_kind, shows_state_members_and_owners};
use crate::stage::shared;

#[test]
fn a_kip_848_group_shows_what_a_classic_one_does() {
    shows_state_members_and_owners("live-848", "consumer");
}

#[test]
fn a_share_group_is_never_lag_zero() {
    shared().stage("share-plain", &[5], &[1]);
    let _consumer = shared().spawn_tool("consumer.ConsoleShareConsumer --topic share-plain --group share");
    is_of_another_kind("share");
}
