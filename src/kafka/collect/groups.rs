//! Each group's commits and members.

use std::sync::Arc;

use super::Dispatcher;
use super::coordinators::{ByGroup, Coordinators, Question};
use super::listing::GroupList;
use crate::kafka::api::{DescribeGroups, Error, GroupOffsets, OffsetFetch};
use crate::snapshot::{Commits, GroupState, Membership, Name, Protocol, TopicPartition};

/// Without `partitions`, it reads every commit.
pub fn fetch_commits(
    dispatcher: &mut Dispatcher,
    coordinators: &mut Coordinators,
    groups: &[Name],
    partitions: Option<&Arc<[TopicPartition]>>,
    others_wait: bool,
) -> ByGroup<Commits> {
    let build = |groups: &[Name]| vec![OffsetFetch { groups: groups.to_vec(), partitions: partitions.cloned() }];
    let answers =
        Question::start(dispatcher, coordinators, groups, others_wait, build).finish(dispatcher, coordinators);
    let convert = |group: &Name, offsets: GroupOffsets| {
        let (mut commits, broker) = (Commits::default(), coordinators.get(group).copied());
        for (topic, offsets) in offsets.topics {
            let fault = |code| Box::new(Error::Code { code, broker }.fault());
            commits
                .extend(&topic, offsets.into_iter().map(|(number, offset)| (number, offset.map_err(fault))).collect());
        }
        commits
    };
    answers.into_iter().map(|(group, answer)| (group.clone(), answer.map(|it| convert(&group, it)))).collect()
}

/// The members of some groups, asked for and not yet awaited.
pub struct Members<'a> {
    question: Question<'a, DescribeGroups>,
    known: ByGroup<Membership>,
}

impl<'a> Members<'a> {
    /// A group that was listed as empty has no members to describe.
    pub fn start<'g>(
        dispatcher: &mut Dispatcher,
        coordinators: &Coordinators,
        groups: impl Iterator<Item = &'g Name>,
        list: &'a GroupList,
    ) -> Self {
        let (mut known, mut unknown) = (ByGroup::new(), Vec::new());
        for group in groups {
            match list.groups.get(group).filter(|listing| listing.state == GroupState::Empty) {
                Some(it) => drop(known.insert(group.clone(), Ok(Membership::without_members(it.state, it.protocol)))),
                None => unknown.push(group.clone()),
            }
        }
        let build = |groups: &[Name]| {
            let of_protocol = |protocol| {
                let has_it = |group: &&Name| list.groups.get(*group).and_then(|listing| listing.protocol) == protocol;
                DescribeGroups { groups: groups.iter().filter(has_it).cloned().collect(), protocol }
            };
            Protocol::ALL
                .map(Some)
                .into_iter()
                .chain([None])
                .map(of_protocol)
                .filter(|it| !it.groups.is_empty())
                .collect()
        };
        Self { question: Question::start(dispatcher, coordinators, &unknown, true, build), known }
    }

    pub fn finish(mut self, dispatcher: &mut Dispatcher, coordinators: &mut Coordinators) -> ByGroup<Membership> {
        self.known.extend(self.question.finish(dispatcher, coordinators));
        self.known
    }
}
