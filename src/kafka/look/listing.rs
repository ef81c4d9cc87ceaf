//! Which groups there are. Each broker lists those that it coordinates, and no others.

use std::collections::BTreeMap;

use super::Look;
use crate::kafka::OFFSETS_TOPIC;
use crate::kafka::denials::Operation;
use crate::kafka::failure::{Failure, Retry};
use crate::kafka::ffi::{Code, Error, Listing, Request, TopicLayout};
use crate::kafka::lane::Stage;
use crate::snapshot::{Fault, FaultKind, GroupState, Name, Problem};

#[derive(Default)]
pub struct Directory {
    groups: BTreeMap<Name, Listing>,
    /// Brokers that did not give their share.
    failures: BTreeMap<i32, Failure>,
    /// The leader of each partition of the offsets topic, if we may know.
    coordinators: Option<Vec<Option<i32>>>,
    /// Whether a broker said that there is no offsets topic, as on a cluster that no group has used.
    pub lacks_offsets_topic: bool,
    pub was_asked: bool,
}

impl Directory {
    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.groups.values()
    }

    pub fn get(&self, group: &str) -> Option<&Listing> {
        self.groups.get(group)
    }

    /// Why the list may lack groups.
    pub fn gaps(&self) -> Vec<Problem> {
        let short = |fault: &Fault| match fault.kind {
            FaultKind::Unsupported => Fault::new(
                fault.kind,
                "this cluster does not list its groups. Name them, and their topics with --topic.",
            ),
            _ => Fault {
                message: format!("the list of groups is incomplete: {}", fault.message).into(),
                ..fault.clone()
            },
        };
        let has_share = |broker: i32| self.coordinators.as_ref().is_none_or(|all| all.contains(&Some(broker)));
        let failed = self.failures.iter().filter(|(broker, failure)| failure.code.is_some() || has_share(**broker));
        let mut gaps: Vec<_> = failed.map(|(_, failure)| short(&failure.fault)).collect();
        // A broker that the cluster has written off is never asked, so only this shows its share.
        if self.coordinators.as_ref().is_some_and(|all| all.contains(&None)) {
            let cause =
                "part of __consumer_offsets has no leader. Check that the brokers with its replicas are running.";
            gaps.push(short(&Fault::new(FaultKind::NoCoordinator, cause)));
        }
        gaps.dedup();
        gaps.into_iter().map(Problem::from).collect()
    }
}

impl Look<'_> {
    pub(super) fn list_groups(&mut self) {
        self.directory.was_asked = true;
        if let Some(catalog) = &self.scope.catalog {
            let listing = |name: &Name| {
                (name.clone(), Listing { name: name.clone(), state: GroupState::Unknown, protocol: None })
            };
            self.directory.groups = catalog.groups.iter().map(listing).collect();
            return;
        }
        let mut rounds = self.rounds();
        loop {
            self.directory.failures.clear();
            let brokers = self.flight.brokers();
            for &broker in &brokers {
                self.flight.send(broker, Request::ListGroups);
            }
            self.settle(Stage::Listing);
            let failures = &self.directory.failures;
            let open = failures.iter().filter(|(broker, _)| !self.flight.is_lost(**broker));
            let retry = open.map(|(_, failure)| failure.retry).max().unwrap_or(Retry::Never);
            let others_wait = failures.len() < brokers.len();
            // All are asked again: what one broker has lost, another has gained.
            if !self.again(&mut rounds, retry, others_wait) || self.flight.refresh_brokers().is_err() {
                break;
            }
        }
        self.ask_offsets_topic();
    }

    /// Sends, and does not wait.
    pub(super) fn ask_offsets_topic(&mut self) {
        let topic = Name::from(OFFSETS_TOPIC);
        if let Some(broker) = self.flight.healthy_broker().filter(|_| !self.denials.has(Operation::Describe, &topic)) {
            self.flight.send(broker, Request::Topics(vec![topic]));
        }
    }

    pub(super) fn on_offsets_topic(&mut self, layout: &Result<TopicLayout, Error>) {
        match layout.as_ref().map_err(|error| error.code) {
            Ok(layout) => self.directory.coordinators = Some(layout.partitions.iter().map(|it| it.leader).collect()),
            Err(Code::TOPIC_DENIED) => self.denials.note(Operation::Describe, &OFFSETS_TOPIC.into()),
            Err(Code::UNKNOWN_TOPIC_OR_PARTITION) => self.directory.lacks_offsets_topic = true,
            Err(_) => {}
        }
    }

    pub(super) fn on_listing(&mut self, broker: i32, result: Result<Vec<Listing>, Failure>) {
        match result {
            Ok(listings) => {
                for listing in listings {
                    self.coordinators.insert(listing.name.clone(), broker);
                    self.directory.groups.insert(listing.name.clone(), listing);
                }
            }
            Err(failure) => drop(self.directory.failures.insert(broker, failure)),
        }
    }

    pub(super) fn unmatched_pattern<'n>(&self, mut groups: impl Iterator<Item = &'n Name>) -> Option<Problem> {
        let pattern = self.scope.pattern.as_ref()?;
        let message = "no group matches --group-regex. Run groups --list without it to see the names.";
        (!groups.any(|group| pattern.is_match(group))).then(|| Fault::new(FaultKind::NoMatch, message).into())
    }
}
