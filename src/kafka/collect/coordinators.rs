//! Puts one question to the coordinator of each group.
//!
//! A group whose coordinator is not known is put to every broker at once. That takes one round trip
//! where FindCoordinator takes two, and it does not create `__consumer_offsets` on a new cluster.

use std::collections::{BTreeMap, HashMap};

use super::dispatcher::{Answer, Calls, Dispatcher};
use super::listing::list_groups;
use super::metadata;
use super::retry::{Unfinished, retrying};
use crate::config::Scope;
use crate::kafka::api::{
    DescribeGroups, DescribeShareGroupOffsets, Error, ErrorCode, GroupOffsets, OffsetFetch, Request, Retry,
};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Membership, Name};

/// Up to so many groups get a request each, so that the direct client need not start.
pub const FEW_GROUPS: usize = 8;

const GROUPS_PER_REQUEST: usize = 250;

/// Above so many moved groups, to list them again is cheaper than to put each to every broker.
const WORTH_A_LISTING: usize = 64;

/// Some services have no offsets topic at all, so a coordinator that is moving gets a second first.
const RETRIES_BEFORE_DOUBT: u32 = 6;

/// Where each group was last found.
pub type Coordinators = HashMap<Name, i32>;

pub type ByGroup<T> = BTreeMap<Name, Result<T, Error>>;

pub trait GroupRequest: Request<Response = Vec<Result<Self::Answer, ErrorCode>>> {
    type Answer;

    fn groups(&self) -> &[Name];
}

impl GroupRequest for OffsetFetch {
    type Answer = GroupOffsets;

    fn groups(&self) -> &[Name] {
        &self.groups
    }
}

impl GroupRequest for DescribeShareGroupOffsets {
    type Answer = GroupOffsets;

    fn groups(&self) -> &[Name] {
        &self.groups
    }
}

impl GroupRequest for DescribeGroups {
    type Answer = Membership;

    fn groups(&self) -> &[Name] {
        &self.groups
    }
}

/// Turns some groups of one broker into the requests for them.
type Builder<'a, R> = Box<dyn Fn(&[Name]) -> Vec<R> + 'a>;

/// A question that is on its way. Other phases may run before it is finished.
pub struct Question<'a, R: GroupRequest> {
    build: Builder<'a, R>,
    others_wait: bool,
    calls: Calls<R>,
    /// How many brokers have yet to answer for each group that is still open.
    awaited: HashMap<Name, usize>,
    answers: ByGroup<R::Answer>,
}

impl<'a, R: GroupRequest> Question<'a, R> {
    /// `others_wait` tells that the look has something to show without any of the answers.
    pub fn start(
        dispatcher: &mut Dispatcher,
        coordinators: &Coordinators,
        groups: &[Name],
        others_wait: bool,
        build: impl Fn(&[Name]) -> Vec<R> + 'a,
    ) -> Self {
        let calls = dispatcher.calls(Patience::new(others_wait));
        let mut question =
            Self { build: Box::new(build), others_wait, calls, awaited: HashMap::new(), answers: ByGroup::new() };
        question.send(dispatcher, coordinators, groups);
        question
    }

    /// Asks until every group has an answer, or an error that is not worth another try.
    pub fn finish(mut self, dispatcher: &mut Dispatcher, coordinators: &mut Coordinators) -> ByGroup<R::Answer> {
        retrying(dispatcher, |dispatcher, retries| {
            if retries > 0 {
                self.ask_again(dispatcher, coordinators);
            }
            self.receive(dispatcher, coordinators);
            self.others_wait |= self.open().count() < self.answers.len();
            let is_disowned = |(_, error): (&Name, &Error)| {
                matches!(error.code(), Some(ErrorCode::NOT_COORDINATOR | ErrorCode::COORDINATOR_NOT_AVAILABLE))
            };
            if !self.others_wait
                && retries == RETRIES_BEFORE_DOUBT
                && self.open().all(is_disowned)
                && metadata::offsets_topic(dispatcher)
                    .is_err_and(|it| it.code() == Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION))
            {
                self.answers.values_mut().for_each(|answer| *answer = Err(Error::NoOffsetsTopic));
            }
            // A silent broker gets one more chance, in which another may take over.
            let is_hopeless = |error: &Error| match error {
                Error::Unanswered(fault) => retries > 0 && fault.broker.is_some_and(|it| dispatcher.is_silent(it)),
                _ => false,
            };
            let retry = self.open().filter(|(_, error)| !is_hopeless(error)).map(|(_, error)| error.retry()).max();
            Unfinished { retry: retry.unwrap_or_default(), others_wait: self.others_wait }
        });
        self.answers
    }

    fn open(&self) -> impl Iterator<Item = (&Name, &Error)> {
        let errors = self.answers.iter().filter_map(|(group, answer)| Some((group, answer.as_ref().err()?)));
        errors.filter(|(_, error)| error.retry() > Retry::Never)
    }

    fn ask_again(&mut self, dispatcher: &mut Dispatcher, coordinators: &mut Coordinators) {
        // A coordinator that is loading is the right one.
        for (group, _) in self.open().filter(|(_, it)| it.code() != Some(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS)) {
            coordinators.remove(group);
        }
        let groups: Vec<_> = self.open().map(|(group, _)| group.clone()).collect();
        if groups.iter().filter(|group| !coordinators.contains_key(*group)).count() > WORTH_A_LISTING {
            list_groups(dispatcher, coordinators, &Scope::default());
        }
        self.calls = dispatcher.calls(Patience::new(self.others_wait));
        self.send(dispatcher, coordinators, &groups);
    }

    fn send(&mut self, dispatcher: &mut Dispatcher, coordinators: &Coordinators, groups: &[Name]) {
        let (brokers, mut shares) = (dispatcher.transport.brokers(), BTreeMap::<i32, Vec<Name>>::new());
        for group in groups {
            let known = coordinators.get(group).filter(|broker| brokers.contains(broker));
            let asked = known.map_or(&brokers[..], std::slice::from_ref);
            asked.iter().for_each(|broker| shares.entry(*broker).or_default().push(group.clone()));
            self.awaited.insert(group.clone(), asked.len());
            self.answers.insert(group.clone(), Err(Error::LeftOut));
        }
        let size = if groups.len() <= FEW_GROUPS { 1 } else { GROUPS_PER_REQUEST };
        for (broker, share) in shares {
            share.chunks(size).flat_map(&self.build).for_each(|request| dispatcher.send(&self.calls, broker, request));
        }
    }

    fn receive(&mut self, dispatcher: &mut Dispatcher, coordinators: &mut Coordinators) {
        while !self.awaited.is_empty()
            && let Some(Answer { broker, request, result }) = dispatcher.next(&mut self.calls)
        {
            let mut results = result.map(Vec::into_iter);
            for group in request.groups() {
                let result = match &mut results {
                    Ok(all) => all.next().map_or(Err(Error::LeftOut), |it| it.map_err(|code| code.at(broker))),
                    Err(error) => Err(error.clone()),
                };
                let (Some(awaited), Some(answer)) = (self.awaited.get_mut(group), self.answers.get_mut(group)) else {
                    continue;
                };
                *awaited -= 1;
                // A denial is the same from every broker, so there is no need to hear the rest.
                if *awaited == 0 || !result.as_ref().is_err_and(|error| error.retry() > Retry::Never) {
                    self.awaited.remove(group);
                }
                match &result {
                    Ok(_) => drop(coordinators.insert(group.clone(), broker)),
                    // All brokers but one say that they are not the coordinator. The one is of interest.
                    Err(it)
                        if it.code() == Some(ErrorCode::NOT_COORDINATOR) && !matches!(answer, Err(Error::LeftOut)) =>
                    {
                        continue;
                    }
                    Err(_) => {}
                }
                *answer = result;
            }
        }
        dispatcher.cancel(&self.calls);
    }
}
