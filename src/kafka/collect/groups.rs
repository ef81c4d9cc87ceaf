//! Each group's commits and members.

use std::sync::Arc;

use strum::VariantArray;

use super::coordinators::{ByGroup, Coordinators, Question};
use super::listing::GroupList;
use super::{Cache, Dispatcher, share_state};
use crate::config::Scope;
use crate::kafka::api::{DescribeGroups, DescribeShareGroupOffsets, Error, GroupOffsets, OffsetFetch};
use crate::snapshot::{Commits, GroupState, Membership, Name, Protocol, TopicPartition};

/// Without `partitions`, it reads every commit. Of the share groups in `list` it reads every start offset.
pub fn fetch_commits(
    dispatcher: &mut Dispatcher,
    Cache { coordinators, denials, .. }: &mut Cache,
    list: &GroupList,
    groups: &[Name],
    partitions: Option<&Arc<[TopicPartition]>>,
    others_wait: bool,
) -> ByGroup<Commits> {
    let (shares, others): (Vec<_>, Vec<_>) =
        groups.iter().cloned().partition(|group| list.protocol_of(group) == Some(Protocol::Share));
    let build = |groups: &[Name]| vec![DescribeShareGroupOffsets { groups: groups.to_vec() }];
    let (asked_at, is_state_lost) =
        (dispatcher.deadline.now(), !shares.is_empty() && share_state::lacks_leader(dispatcher, denials));
    let asked = if is_state_lost { &[] } else { &shares[..] };
    let starts = Question::start(dispatcher, coordinators, asked, others_wait || !others.is_empty(), build);
    let build = |groups: &[Name]| vec![OffsetFetch { groups: groups.to_vec(), partitions: partitions.cloned() }];
    let commits = Question::start(dispatcher, coordinators, &others, others_wait || !shares.is_empty(), build);
    let mut answers = commits.finish(dispatcher, coordinators);
    let starts = starts.finish(dispatcher, coordinators);
    if is_state_lost || share_state::was_lost_meanwhile(dispatcher, denials, &starts, asked_at) {
        answers.extend(shares.into_iter().map(|group| (group, Err(Error::NoShareState))));
    } else {
        answers.extend(starts);
    }
    let convert = |group: &Name, offsets: GroupOffsets| {
        let (mut commits, broker) = (Commits::default(), coordinators.get(group).copied());
        commits.share_lags = offsets.share_lags;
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
    list: &'a GroupList,
    wants_epochs: bool,
    wants_subscriptions: bool,
}

impl<'a> Members<'a> {
    /// A group that was listed as empty has no members to describe. A streams group still has its topology.
    pub fn start<'g>(
        dispatcher: &mut Dispatcher,
        coordinators: &Coordinators,
        groups: impl Iterator<Item = &'g Name>,
        list: &'a GroupList,
        scope: &Scope,
    ) -> Self {
        // Kafka's tool shows no subscription, so its stand-in is spared the direct client's login.
        let (wants_epochs, wants_subscriptions) = (scope.epochs, !scope.consumer_groups_only);
        let (mut known, mut unknown) = (ByGroup::new(), Vec::new());
        for group in groups {
            let state = match list.groups.get(group) {
                Some(it) if it.other_protocol_type.is_some() => GroupState::Dead,
                Some(it) if it.state == GroupState::Empty && it.protocol != Some(Protocol::Streams) => it.state,
                _ => {
                    unknown.push(group.clone());
                    continue;
                }
            };
            known.insert(group.clone(), Ok(Membership::without_members(state, list.protocol_of(group))));
        }
        let build = move |groups: &[Name]| {
            let of_protocol = |protocol| {
                let has_it = |group: &&Name| list.protocol_of(group) == protocol;
                DescribeGroups {
                    groups: groups.iter().filter(has_it).cloned().collect(),
                    protocol,
                    is_in_full: wants_subscriptions,
                }
            };
            Protocol::VARIANTS
                .iter()
                .copied()
                .map(Some)
                .chain([None])
                .map(of_protocol)
                .filter(|it| !it.groups.is_empty())
                .collect()
        };
        Self {
            question: Question::start(dispatcher, coordinators, &unknown, true, build),
            known,
            list,
            wants_epochs,
            wants_subscriptions,
        }
    }

    pub fn finish(mut self, dispatcher: &mut Dispatcher, coordinators: &mut Coordinators) -> ByGroup<Membership> {
        self.known.extend(self.question.finish(dispatcher, coordinators));
        // librdkafka drops the epochs of a KIP-848 group, and only its epoch shows that a static member has closed.
        let lacks_epochs = |it: &Membership| it.protocol == Some(Protocol::Consumer) && it.epochs.is_none();
        let has_static = |it: &Membership| it.members.iter().any(|member| member.instance_id.is_some());
        // librdkafka drops subscriptions too. It has described the KIP-848 groups that were not listed as such.
        let lacks_a_subscription = |group: &Name, it: &Membership| {
            self.wants_subscriptions
                && lacks_epochs(it)
                && !it.members.is_empty()
                && self.list.protocol_of(group).is_none()
        };
        let again = self.known.iter().filter(|(group, answer)| {
            let lacks =
                |it| (lacks_epochs(it) && (self.wants_epochs || has_static(it))) || lacks_a_subscription(group, it);
            answer.as_ref().is_ok_and(lacks)
        });
        let again: Vec<_> = again.map(|(group, _)| group.clone()).collect();
        let build = |groups: &[Name]| {
            vec![DescribeGroups { groups: groups.to_vec(), protocol: Some(Protocol::Consumer), is_in_full: true }]
        };
        for (group, answer) in
            Question::start(dispatcher, coordinators, &again, true, build).finish(dispatcher, coordinators)
        {
            if let Some(Ok(known)) = self.known.get_mut(&group) {
                match answer {
                    Ok(described) if described.epochs.is_some() => *known = described,
                    _ => known.may_hide_departed = has_static(known),
                }
            }
        }
        self.known
    }
}
