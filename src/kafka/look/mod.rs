//! One look: find the groups, read their commits, then the ends of their partitions.

mod configs;
mod confirm;
mod groups;
mod listing;
mod logs;
mod outcome;
mod rounds;
mod search;
mod topics;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::denials::Denials;
use super::ffi::{Listing, Reply, Request};
use super::flight::{Answer, Flight};
use super::lane::Stage;
use crate::config::Scope;
use crate::snapshot::{Name, Problem, Search, Snapshot, TopicPartition};
use groups::{GroupSlot, Question};
use listing::Directory;
use topics::TopicSlot;

pub struct Look<'a> {
    flight: Flight<'a>,
    scope: &'a Scope,
    coordinators: &'a mut HashMap<Name, i32>,
    denials: &'a mut Denials,
    directory: Directory,
    groups: BTreeMap<Name, GroupSlot>,
    /// How many groups still await an answer to each question.
    open: [usize; 2],
    topics: BTreeMap<Name, TopicSlot>,
    /// Topics that have been seen and not yet asked about.
    new_topics: Vec<Name>,
    /// Set while commits are read a second time.
    rechecked: Option<Vec<TopicPartition>>,
    found: Search,
    problems: Vec<Problem>,
}

impl<'a> Look<'a> {
    pub fn new(
        flight: Flight<'a>,
        scope: &'a Scope,
        coordinators: &'a mut HashMap<Name, i32>,
        denials: &'a mut Denials,
    ) -> Self {
        Self {
            flight,
            scope,
            coordinators,
            denials,
            directory: Directory::default(),
            groups: BTreeMap::new(),
            open: [0; 2],
            topics: BTreeMap::new(),
            new_topics: Vec::new(),
            rechecked: None,
            found: Search::new(),
            problems: Vec::new(),
        }
    }

    pub fn measure_groups(mut self) -> Snapshot {
        let trace = self.flight.trace();
        self.choose_groups();
        trace.step(format_args!("groups chosen: {}", self.groups.len()));
        let partitions = self.partitions_to_name();
        self.ask_coordinators(Question::Commits, partitions);
        trace.step(format_args!("commits read; topics: {}", self.topics.len()));
        // Only now: an end read before its commit could be behind it, and look like negative lag.
        let taken_at = Timestamp::now();
        self.measure_logs();
        trace.step(format_args!("log offsets read"));
        // Members were asked for along the way. They may add topics that have no commit yet.
        self.ask_coordinators(Question::Members, None);
        self.measure_logs();
        trace.step(format_args!("members read"));
        self.confirm();
        trace.step(format_args!("doubtful offsets read again"));
        self.into_snapshot(taken_at)
    }

    pub fn list_only(mut self) -> (Vec<Listing>, Vec<Problem>) {
        self.list_groups();
        self.settle(Stage::Topics);
        if let Some(fault) = self.flight.total_failure().filter(|_| self.scope.catalog.is_none()) {
            return (Vec::new(), vec![fault.into()]);
        }
        let listings: Vec<_> =
            self.directory.listings().filter(|listing| self.scope.has_group(&listing.name)).cloned().collect();
        let mut problems = self.directory.gaps();
        problems.extend(self.unmatched_pattern(listings.iter().map(|listing| &listing.name)));
        (listings, problems)
    }

    /// Handles answers until the stage has none to come.
    fn settle(&mut self, stage: Stage) {
        let wait = self.flight.wait(stage);
        while let Some(answer) = self.flight.next(&wait) {
            self.handle(answer);
        }
    }

    fn handle(&mut self, Answer { broker, request, result }: Answer) {
        // A reply is always of its request's kind, so the empty arms are never taken.
        match request {
            Request::Brokers | Request::Configs(_) | Request::SetCommits(..) | Request::DeleteCommits(..) => {}
            Request::ListGroups => match result {
                Ok(Reply::Groups(listings)) => self.on_listing(broker, Ok(listings)),
                Err(failure) => self.on_listing(broker, Err(failure)),
                Ok(_) => {}
            },
            Request::Commits(group, _) => match result {
                Ok(Reply::Commits(commits)) if self.rechecked.is_some() => self.on_recheck(&group, commits.offsets),
                Ok(Reply::Commits(commits)) => self.on_commits(&group, broker, commits.offsets),
                Err(failure) => self.on_refusal(&group, Question::Commits, failure),
                Ok(_) => {}
            },
            Request::DescribeGroup(group) => match result {
                Ok(Reply::Group(membership)) => self.on_members(&group, membership),
                Err(failure) => self.on_refusal(&group, Question::Members, failure),
                Ok(_) => {}
            },
            Request::Topics(names) => match result {
                Ok(Reply::Topics(topics)) => self.on_topics(topics),
                Err(failure) => self.on_topics_failed(&names, &failure),
                Ok(_) => {}
            },
            Request::Search(time, partitions) => match result {
                Ok(Reply::Offsets(found)) => self.on_found(time, broker, found),
                Err(failure) => self.on_search_failed(time, partitions, &failure),
                Ok(_) => {}
            },
            Request::Offsets(query, partitions) => match result {
                Ok(Reply::Offsets(offsets)) => self.on_offsets(query, broker, offsets),
                Err(failure) => self.on_offsets_failed(&partitions, &failure),
                Ok(_) => {}
            },
        }
    }
}
