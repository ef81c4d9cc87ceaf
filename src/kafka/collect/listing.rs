//! Which groups there are. Each broker lists those that it coordinates, and no others.

use std::collections::BTreeMap;

use super::coordinators::Coordinators;
use super::dispatcher::{Answer, Dispatcher};
use super::retry::{Unfinished, retrying};
use crate::config::Scope;
use crate::kafka::api::{Error, ListGroups};
use crate::kafka::budget::Patience;
use crate::snapshot::{GroupState, Listing, Name};

#[derive(Default)]
pub struct GroupList {
    pub groups: BTreeMap<Name, Listing>,
    /// These brokers did not give their share.
    pub errors: BTreeMap<i32, Error>,
}

pub fn list_groups(dispatcher: &mut Dispatcher, coordinators: &mut Coordinators, scope: &Scope) -> GroupList {
    let mut list = GroupList::default();
    if let Some(catalog) = &scope.catalog {
        let listing = |name: &Name| Listing { name: name.clone(), state: GroupState::Unknown, protocol: None };
        list.groups = catalog.groups.iter().map(|name| (name.clone(), listing(name))).collect();
        return list;
    }
    // Each attempt asks all brokers, since what one has lost, another has gained.
    retrying(dispatcher, |dispatcher, _| {
        let (brokers, mut calls) =
            (dispatcher.transport.brokers(), dispatcher.calls(Patience::new(!list.groups.is_empty())));
        brokers.iter().for_each(|broker| dispatcher.send(&calls, *broker, ListGroups));
        list.errors.clear();
        while let Some(Answer { broker, result, .. }) = dispatcher.next(&mut calls) {
            match result {
                Ok(listings) => {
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
    list
}
