//! The list of groups, and their states.

use super::{Api, error};
use crate::kafka::api::wire::Reader;
use crate::kafka::api::{ErrorCode, ListedGroups};
use crate::snapshot::{GroupState, Listing, Protocol};

pub fn list(body: &mut Reader, api: Api) -> Option<Result<ListedGroups, ErrorCode>> {
    let (error, groups) = (error(body)?, body.structs(|group| listing(group, api))?);
    Some(error.map(|()| ListedGroups { groups, ..ListedGroups::default() }))
}

/// A type that a later Kafka adds is left unknown, and so counts as one that can lag.
fn listing(body: &mut Reader, api: Api) -> Option<Listing> {
    let (name, protocol_type, state_name) = (body.text()?.into(), body.text()?, body.text()?);
    let group_type = if api == Api::LIST_GROUPS { body.text()? } else { "" };
    let protocol = match group_type {
        "" => Some(Protocol::Classic),
        _ => group_type.parse().ok(),
    };
    Some(match protocol {
        Some(Protocol::Classic) if !is_of_consumers(protocol_type) => {
            Listing::of_other_type(name, protocol_type.into())
        }
        Some(known) => Listing::new(name, state(state_name, known), protocol),
        None => Listing::new(name, GroupState::Unknown, None),
    })
}

/// A group that only commits has no protocol type.
pub fn is_of_consumers(protocol_type: &str) -> bool {
    matches!(protocol_type, "consumer" | "")
}

pub fn state(name: &str, protocol: Protocol) -> GroupState {
    match name {
        "Stable" => GroupState::Stable,
        "Empty" => GroupState::Empty,
        "Dead" => GroupState::Dead,
        "PreparingRebalance" => GroupState::PreparingRebalance,
        "CompletingRebalance" => GroupState::CompletingRebalance,
        "NotReady" => GroupState::NotReady,
        "Assigning" => GroupState::Assigning,
        "Reconciling" => GroupState::Reconciling,
        _ if protocol != Protocol::Classic => GroupState::Rebalancing,
        _ => GroupState::Unknown,
    }
}
