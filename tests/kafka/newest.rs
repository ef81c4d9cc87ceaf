//! The consumer protocol that takes Kafka 4.

use crate::members::shows_state_members_and_owners;

#[test]
fn a_kip_848_group_shows_what_a_classic_one_does() {
    shows_state_members_and_owners("live-848", "consumer");
}
