//! The requests of the commands that write, for many groups at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Cache;
use super::coordinators::{ByGroup, Question};
use super::dispatcher::{Answer, Dispatcher};
use crate::kafka::api::{Error, ErrorCode, GroupOffsets, OffsetFetch, Request};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Name, TopicPartition};

/// Reads these commits with their metadata and leader epochs. It follows a coordinator that moves.
pub fn stored_commits(
    dispatcher: &mut Dispatcher,
    cache: &mut Cache,
    wanted: &BTreeMap<Name, Arc<[TopicPartition]>>,
) -> ByGroup<GroupOffsets> {
    let named = |group: &Name| wanted.get(group).filter(|partitions| !partitions.is_empty()).cloned();
    let request = |group: &Name| OffsetFetch { groups: vec![group.clone()], partitions: named(group) };
    let groups: Vec<_> = wanted.keys().cloned().collect();
    let question =
        Question::start(dispatcher, &cache.coordinators, &groups, false, |it| it.iter().map(request).collect());
    question.finish(dispatcher, &mut cache.coordinators)
}

/// Sends each request to its group's coordinator. None is sent again, since by then its check would be old.
pub fn send_once<R: Request>(
    dispatcher: &mut Dispatcher,
    cache: &Cache,
    requests: Vec<R>,
    group_of: fn(&R) -> &Name,
) -> ByGroup<R::Response> {
    let (mut calls, mut answers) = (dispatcher.calls(Patience::to_the_end()), ByGroup::new());
    for request in requests {
        match cache.coordinators.get(group_of(&request)) {
            Some(coordinator) => dispatcher.send(&calls, *coordinator, request),
            None => drop(answers.insert(group_of(&request).clone(), Err(Error::from(ErrorCode::NOT_COORDINATOR)))),
        }
    }
    while let Some(Answer { request, result, .. }) = dispatcher.next(&mut calls) {
        answers.insert(group_of(&request).clone(), result);
    }
    answers
}
