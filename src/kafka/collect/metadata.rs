//! Each topic's partitions and their leaders.

use std::collections::{BTreeMap, BTreeSet};

use super::dispatcher::{Answer, Calls, Dispatcher};
use crate::config::Scope;
use crate::kafka::api::{AllMetadata, Error, Metadata, OFFSETS_TOPIC, Request, TopicMetadata};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Fault, FaultKind, Name, Topic};

/// librdkafka matches a response's topics to the request's in quadratic time. It also parses one response while
/// the broker writes the next.
const TOPICS_PER_REQUEST: usize = 50;

pub type ByTopic = BTreeMap<Name, Result<TopicMetadata, Error>>;

/// Topics that have been asked about, and not yet awaited.
pub struct Topics {
    calls: Calls<Metadata>,
    answers: ByTopic,
}

impl Topics {
    pub fn start(dispatcher: &mut Dispatcher, names: Vec<Name>) -> Self {
        // Only where there is another broker to ask is it worth giving up on the first.
        let calls = dispatcher.calls(Patience::new(dispatcher.transport.brokers().len() > 1));
        let mut error = Error::LeftOut;
        if !names.is_empty() && dispatcher.healthy_broker().is_none() {
            error = dispatcher.refresh_brokers().map_or_else(Error::Unanswered, |()| error);
        }
        if let Some(broker) = dispatcher.healthy_broker() {
            names
                .chunks(TOPICS_PER_REQUEST)
                .for_each(|it| dispatcher.send(&calls, broker, Metadata { topics: it.to_vec() }));
        }
        Self { calls, answers: names.into_iter().map(|name| (name, Err(error.clone()))).collect() }
    }

    /// Each topic that was asked about has an entry.
    pub fn finish(mut self, dispatcher: &mut Dispatcher) -> ByTopic {
        while let Some(Answer { request, result, .. }) = dispatcher.next(&mut self.calls) {
            match result {
                Ok(topics) => {
                    for (name, topic) in topics {
                        self.answers.entry(name).and_modify(|answer| *answer = topic.map_err(Error::from));
                    }
                }
                Err(error) => self.answers.extend(request.topics.into_iter().map(|name| (name, Err(error.clone())))),
            }
        }
        self.answers
    }
}

pub fn describe(dispatcher: &mut Dispatcher, names: Vec<Name>) -> ByTopic {
    Topics::start(dispatcher, names).finish(dispatcher)
}

/// Adds those of the topics whose leaders are not known yet.
pub fn describe_unknown<'a>(
    dispatcher: &mut Dispatcher,
    known: &mut ByTopic,
    names: impl IntoIterator<Item = &'a Name>,
) {
    let mut names = Vec::from_iter(names);
    names.dedup();
    let unknown = names.into_iter().filter(|name| !known.get(*name).is_some_and(Result::is_ok));
    known.extend(describe(dispatcher, Vec::from_iter(BTreeSet::from_iter(unknown.cloned()))));
}

/// Gives what a look has found out. A topic is left out if a partition failed, since its leader may change.
pub fn of_measured(topics: &BTreeMap<Name, Topic>) -> ByTopic {
    let described = |(name, topic): (&Name, &Topic)| {
        let placements = topic.partitions.as_ref().ok()?.iter().map(|it| it.log.is_ok().then(|| it.placement.clone()));
        Some((name.clone(), Ok(TopicMetadata { id: topic.id, partitions: placements.collect::<Option<_>>()? })))
    };
    topics.iter().filter_map(described).collect()
}

pub fn offsets_topic(dispatcher: &mut Dispatcher) -> Result<TopicMetadata, Error> {
    describe(dispatcher, vec![OFFSETS_TOPIC.into()]).remove(OFFSETS_TOPIC).unwrap_or(Err(Error::LeftOut))
}

/// Gives the topics in scope, whether or not a group reads them.
pub fn in_scope(dispatcher: &mut Dispatcher, scope: &Scope) -> Result<ByTopic, Fault> {
    let mut topics = describe(dispatcher, scope.topics.iter().cloned().collect());
    if !topics.is_empty() && scope.topic_patterns.is_empty() {
        return Ok(topics);
    }
    let all = list(dispatcher).map_err(|error| {
        let fault = match dispatcher.total_failure() {
            Some(failure) if error.code().is_none() => failure,
            _ => error.fault(),
        };
        fault.within("the topics cannot be listed")
    })?;
    let names = || all.iter().map(|(name, _)| name);
    if scope.unmatched_topic_pattern(names()).is_some() {
        return Err(Fault::new(FaultKind::NoMatch, "no topic matches --topic-regex. Check the pattern."));
    } else if !all.is_empty() && !names().any(|name| scope.has_topic(name)) {
        return Err(Fault::new(FaultKind::NoMatch, "the exclusions leave no topic to measure. Exclude fewer topics."));
    }
    let chosen = all.into_iter().filter(|(name, _)| scope.has_topic(name));
    topics.extend(chosen.map(|(name, topic)| (name, topic.map_err(Error::from))));
    Ok(topics)
}

/// Gives the names of all topics that we may describe, or none if they cannot be listed.
pub fn names(dispatcher: &mut Dispatcher, scope: &Scope) -> Vec<Name> {
    match &scope.catalog {
        Some(catalog) => catalog.topics.clone(),
        None => list(dispatcher).into_iter().flatten().map(|(name, _)| name).collect(),
    }
}

fn list(dispatcher: &mut Dispatcher) -> Result<<AllMetadata as Request>::Response, Error> {
    let broker = dispatcher.transport.brokers().first().copied().unwrap_or_default();
    let timeout = 2 * dispatcher.deadline.for_blocking_call();
    dispatcher.ask(broker, AllMetadata { timeout })
}
