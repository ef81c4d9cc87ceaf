//! Which groups there are. Each broker lists those that it coordinates, and no others.

use std::collections::{BTreeMap, BTreeSet};

use super::coordinators::Coordinators;
use super::dispatcher::{Answer, Dispatcher};
use super::retry::{Unfinished, retrying};
use crate::config::Scope;
use crate::kafka::api::{Error, ErrorCode, ListAllGroups, ListGroups};
use crate::kafka::deadline::Patience;
use crate::snapshot::{GroupState, KafkaRelease, Listing, Name, Protocol};

#[derive(Default)]
pub struct GroupList {
    pub groups: BTreeMap<Name, Listing>,
    /// These brokers did not give their share.
    pub errors: BTreeMap<i32, Error>,
    /// Why streams and share groups may be missing, although the consumer groups were listed.
    pub others_error: Option<Error>,
    pub release: KafkaRelease,
}

impl GroupList {
    pub fn protocol_of(&self, group: &str) -> Option<Protocol> {
        self.groups.get(group)?.protocol
    }

    /// Gives the groups of a type that has offsets.
    pub fn readers(&self) -> impl Iterator<Item = &Name> + Clone {
        self.groups.values().filter(|it| it.other_protocol_type.is_none()).map(|it| &it.name)
    }

    /// Gives the groups that librdkafka cannot describe, without their states, which soon change.
    pub fn others(&self) -> BTreeMap<Name, Listing> {
        let others = self.groups.values().filter(|it| !it.is_consumer_group());
        others.map(|it| (it.name.clone(), Listing { state: GroupState::Unknown, ..it.clone() })).collect()
    }
}

pub fn list_groups(dispatcher: &mut Dispatcher, coordinators: &mut Coordinators, scope: &Scope) -> GroupList {
    let mut list = GroupList::default();
    if let Some(catalog) = &scope.catalog {
        let listings = catalog.groups.iter().map(|(name, it)| Listing::new(name.clone(), it.state, it.protocol));
        list.groups = listings.map(|listing| (listing.name.clone(), listing)).collect();
        return list;
    }
    // Each broker whose list lacks the other kinds of group comes with whether it has any consumer group.
    let mut partial = BTreeMap::new();
    // Each attempt asks all brokers, since what one has lost, another has gained.
    retrying(dispatcher, |dispatcher, _| {
        let (brokers, mut calls) =
            (dispatcher.transport.brokers(), dispatcher.calls(Patience::new(!list.groups.is_empty())));
        brokers.iter().for_each(|broker| dispatcher.send(&calls, *broker, ListGroups));
        list.errors.clear();
        while let Some(Answer { broker, result, .. }) = dispatcher.next(&mut calls) {
            match result {
                Ok(listed) => {
                    let listings = listed.groups;
                    list.release = list.release.min(listed.release);
                    partial.extend(listed.is_of_consumers_only.then_some((broker, !listings.is_empty())));
                    coordinators.extend(listings.iter().map(|listing| (listing.name.clone(), broker)));
                    list.groups
                        .append(&mut listings.into_iter().map(|listing| (listing.name.clone(), listing)).collect());
                }
                Err(error) => drop(list.errors.insert(broker, error)),
            }
        }
        let hopeful = list.errors.iter().filter(|(broker, _)| !dispatcher.is_silent(**broker));
        let retry = hopeful.map(|(_, error)| error.retry()).max().unwrap_or_default();
        Unfinished { retry, others_wait: list.errors.len() < brokers.len() }
    });
    if !partial.is_empty() {
        add_other_kinds(dispatcher, coordinators, &mut list, &partial);
        list.others_error.take_if(|_| list.release == KafkaRelease::Before3_8);
    }
    list
}

/// Adds the groups that librdkafka's own list leaves out.
fn add_other_kinds(
    dispatcher: &mut Dispatcher,
    coordinators: &mut Coordinators,
    list: &mut GroupList,
    partial: &BTreeMap<i32, bool>,
) {
    retrying(dispatcher, |dispatcher, retries| {
        let broker = partial.keys().next().copied().unwrap_or_default();
        // The call describes every group, which takes a large cluster longer than the first try allows.
        let timeout = (1 + 2 * retries) * dispatcher.deadline.for_blocking_call();
        list.others_error = match dispatcher.ask(broker, ListAllGroups { timeout }) {
            Ok(all) => {
                // librdkafka forgets one broker's error when another answers later.
                let heard: BTreeSet<_> = all.iter().map(|(broker, _)| *broker).collect();
                for (broker, listing) in all {
                    coordinators.entry(listing.name.clone()).or_insert(broker);
                    list.groups.entry(listing.name.clone()).or_insert(listing);
                }
                partial
                    .iter()
                    .any(|(broker, has_groups)| *has_groups && !heard.contains(broker))
                    .then_some(Error::LeftOut)
            }
            // A service that describes no group has no streams or share groups either.
            Err(error)
                if matches!(error.code(), Some(ErrorCode::UNSUPPORTED_FEATURE | ErrorCode::UNSUPPORTED_VERSION)) =>
            {
                None
            }
            Err(Error::Unanswered(_)) => Some(ErrorCode::TIMED_OUT.into()),
            Err(error) => Some(error),
        };
        let hopeful = if list.errors.is_empty() && retries == 0 { list.others_error.as_ref() } else { None };
        Unfinished { retry: hopeful.map(Error::retry).unwrap_or_default(), others_wait: true }
    });
}
