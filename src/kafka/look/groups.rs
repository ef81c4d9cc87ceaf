//! Each group's commits and members, from its coordinator.
//!
//! A group whose coordinator is not known is put to every broker at once. That takes one round
//! trip where a look-up takes two, and avoids the traps named at `Client::send`.

use std::sync::Arc;

use super::Look;
use crate::kafka::failure::{Failure, Retry};
use crate::kafka::ffi::{Code, CommitReply, Request};
use crate::kafka::lane::Stage;
use crate::snapshot::{Commits, Fault, FaultKind, GroupState, Membership, Name, Problem, TopicPartition};

/// With more groups to find than this, one listing is cheaper than asking everywhere for each.
const FEW: usize = 8;

/// Some services have no offsets topic at all, so a coordinator that is moving gets a second first.
const ROUNDS_BEFORE_DOUBT: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Commits,
    Members,
}

#[derive(Default)]
pub struct Inquiry {
    /// Brokers that have been asked and have not answered.
    awaited: usize,
    answered: bool,
    pub failure: Option<Failure>,
}

impl Inquiry {
    fn retry(&self) -> Retry {
        match &self.failure {
            _ if self.answered || self.awaited > 0 => Retry::Never,
            Some(failure) => failure.retry,
            None => Retry::Briefly,
        }
    }
}

#[derive(Default)]
pub struct GroupSlot {
    pub commits: Option<Commits>,
    pub membership: Option<Membership>,
    pub inquiries: [Inquiry; 2],
    /// It has commits or assignments that the topic filters left out.
    pub filtered: bool,
}

impl Look<'_> {
    pub(super) fn choose_groups(&mut self) {
        let scope = self.scope;
        if scope.is_open() {
            self.coordinators.clear();
            self.list_groups();
        }
        let listed = self.directory.listings().map(|listing| &listing.name).filter(|name| scope.has_group(name));
        self.groups = listed.chain(&scope.named).map(|name| (name.clone(), GroupSlot::default())).collect();
    }

    /// Asks until every group has an answer or a failure that is not worth another try.
    pub(super) fn ask_coordinators(&mut self, question: Question, partitions: Option<Arc<[TopicPartition]>>) {
        let stage = match question {
            Question::Commits => Stage::Commits,
            Question::Members => Stage::Members,
        };
        let mut rounds = self.rounds();
        // Members are first asked for as each group's commits arrive.
        let mut due = if question == Question::Commits { self.groups.keys().cloned().collect() } else { Vec::new() };
        loop {
            let unplaced = due.iter().filter(|group| !self.coordinators.contains_key(*group)).count();
            if unplaced > FEW && !(self.directory.was_asked && unplaced < self.scope.named.len()) {
                self.list_groups();
            }
            for group in &due {
                self.ask(group, question, partitions.clone());
            }
            let wait = self.flight.wait(stage);
            while self.open[question as usize] > 0
                && let Some(answer) = self.flight.next(&wait)
            {
                self.handle(answer);
            }
            self.flight.forget(stage);

            let eligible =
                self.groups.iter().filter(|(_, slot)| question == Question::Commits || slot.commits.is_some());
            let unsettled: Vec<_> = eligible
                .map(|(name, slot)| (name, &slot.inquiries[question as usize]))
                .filter(|(_, inquiry)| inquiry.retry() > Retry::Never)
                .collect();
            // A silent broker gets one more chance, in which another may take over.
            let is_lost = |inquiry: &Inquiry| {
                inquiry
                    .failure
                    .as_ref()
                    .and_then(|failure| failure.fault.broker)
                    .is_some_and(|broker| self.flight.is_lost(broker))
            };
            let hopeful = unsettled.iter().filter(|(_, inquiry)| rounds.is_first() || !is_lost(inquiry));
            let retry = hopeful.map(|(_, inquiry)| inquiry.retry()).max().unwrap_or(Retry::Never);
            let others_wait = question == Question::Members || unsettled.len() < self.groups.len();
            due = unsettled.into_iter().map(|(name, _)| name.clone()).collect();
            if !others_wait && rounds.done == ROUNDS_BEFORE_DOUBT && self.is_unused_cluster() {
                return self.drop_all_groups();
            }
            if !self.again(&mut rounds, retry, others_wait) || self.flight.refresh_brokers().is_err() {
                return;
            }
            for group in &due {
                self.coordinators.remove(group);
            }
        }
    }

    /// Whether no group has a coordinator because there is no offsets topic. Only a coordinator
    /// look-up would create it, and we send none.
    fn is_unused_cluster(&mut self) -> bool {
        let code = |slot: &GroupSlot| slot.inquiries[Question::Commits as usize].failure.as_ref()?.code;
        let is_disowned =
            |slot: &GroupSlot| matches!(code(slot), Some(Code::NOT_COORDINATOR | Code::COORDINATOR_NOT_AVAILABLE));
        if self.groups.values().all(is_disowned) {
            self.ask_offsets_topic();
            self.settle(Stage::Topics);
        }
        self.directory.lacks_offsets_topic && self.groups.values().all(is_disowned)
    }

    fn drop_all_groups(&mut self) {
        let message = "no such group: the cluster has no __consumer_offsets topic, so no group has used it yet. Check that it is the right cluster.";
        let fault = Fault::new(FaultKind::UnknownGroup, message);
        let names = std::mem::take(&mut self.groups).into_keys();
        self.problems.extend(names.map(|name| Problem::of_group(&name, fault.clone())));
    }

    fn ask(&mut self, group: &Name, question: Question, partitions: Option<Arc<[TopicPartition]>>) {
        let request = match question {
            Question::Commits => Request::Commits(group.clone(), partitions),
            Question::Members => Request::DescribeGroup(group.clone()),
        };
        let awaited = match self.coordinators.get(group) {
            Some(&broker) if self.flight.has_broker(broker) => {
                self.flight.send(broker, request);
                1
            }
            _ => self.flight.send_to_all(&request),
        };
        if let Some(slot) = self.groups.get_mut(group) {
            slot.inquiries[question as usize] = Inquiry { awaited, answered: false, failure: None };
            self.open[question as usize] += usize::from(awaited > 0);
        }
    }

    /// The group's slot, if this is the first answer to the question.
    fn close(&mut self, group: &str, question: Question) -> Option<&mut GroupSlot> {
        let slot = self.groups.get_mut(group)?;
        let inquiry = &mut slot.inquiries[question as usize];
        if inquiry.awaited == 0 {
            return None;
        }
        *inquiry = Inquiry { awaited: 0, answered: true, failure: None };
        self.open[question as usize] -= 1;
        Some(slot)
    }

    pub(super) fn on_commits(&mut self, group: &Name, broker: i32, reply: Vec<CommitReply>) {
        let mut commits = Commits::default();
        let mut filtered = false;
        for run in reply.chunk_by(|a, b| Arc::ptr_eq(&a.0, &b.0)) {
            if !self.scope.has_topic(&run[0].0) {
                filtered = true;
                continue;
            }
            let mut offsets = Vec::with_capacity(run.len());
            for (_, partition, commit) in run {
                match commit.clone().map_err(|error| Failure::from_broker(error, broker)) {
                    // Older brokers put an error of the whole group on each partition.
                    Err(failure) if failure.fault.kind == FaultKind::NoCoordinator => {
                        return self.on_refusal(group, Question::Commits, failure);
                    }
                    commit => offsets.push((*partition, commit.map_err(|failure| Box::new(failure.fault)))),
                }
            }
            commits.extend(&self.want_topic(&run[0].0), offsets);
        }
        let known_empty = self.directory.get(group).filter(|listing| listing.state == GroupState::Empty);
        let membership = known_empty.map(|listing| Membership {
            state: listing.state,
            protocol: listing.protocol,
            assignor: None,
            members: Vec::new(),
        });
        let Some(slot) = self.close(group, Question::Commits) else { return };
        let needs_members = membership.is_none();
        slot.inquiries[Question::Members as usize].answered = !needs_members;
        (slot.commits, slot.membership, slot.filtered) = (Some(commits), membership, filtered);
        self.coordinators.insert(group.clone(), broker);
        if needs_members {
            self.ask(group, Question::Members, None);
        }
        if !self.flight.is_pending(Stage::Topics) {
            self.ask_new_topics();
        }
    }

    pub(super) fn on_members(&mut self, group: &Name, mut membership: Membership) {
        let mut filtered = false;
        for member in &mut membership.members {
            let partitions = &mut Arc::make_mut(member).partitions;
            let assigned = partitions.len();
            partitions.retain(|(topic, _)| self.scope.has_topic(topic));
            filtered |= partitions.len() < assigned;
            for (topic, _) in partitions {
                *topic = self.want_topic(topic);
            }
        }
        if let Some(slot) = self.close(group, Question::Members) {
            slot.membership = Some(membership);
            slot.filtered |= filtered;
        }
    }

    pub(super) fn on_refusal(&mut self, group: &Name, question: Question, mut failure: Failure) {
        match (question, failure.code) {
            // Some services say so where Kafka gives no commits, or a state of Dead.
            (Question::Commits, Some(Code::GROUP_NOT_FOUND)) if let Some(broker) = failure.fault.broker => {
                return self.on_commits(group, broker, Vec::new());
            }
            // librdkafka's answer for a group of another protocol, such as Connect's.
            (Question::Members, Some(Code::INVALID_ARG | Code::GROUP_NOT_FOUND)) => {
                return self.on_members(
                    group,
                    Membership { state: GroupState::Dead, protocol: None, assignor: None, members: Vec::new() },
                );
            }
            // Kafka passes on the assignment that the group's leader wrote, whatever it holds. When
            // librdkafka cannot decode it, it drops the request as if the client were closing.
            (Question::Members, Some(code)) if code == Code::DESTROY || code.is_undecodable() => {
                failure.retry = Retry::Never;
                failure.fault.message = "members and owners are unknown: laglens cannot decode a member's assignment. Check the client library and the assignor of the group's consumers.".into();
            }
            _ => {}
        }
        let Some(slot) = self.groups.get_mut(group) else { return };
        let inquiry = &mut slot.inquiries[question as usize];
        if inquiry.awaited == 0 {
            return;
        }
        // A denial is the same from every broker, so there is no need to hear the rest.
        inquiry.awaited = if failure.retry == Retry::Never { 0 } else { inquiry.awaited - 1 };
        self.open[question as usize] -= usize::from(inquiry.awaited == 0);
        // All brokers but one say that they are not the coordinator. The one is of interest.
        if failure.code == Some(Code::NOT_COORDINATOR)
            && let Some(telling) = inquiry.failure.take()
        {
            failure = telling;
        }
        inquiry.failure = Some(failure);
    }
}
