//! Whether a share group's offsets can be believed.
//!
//! A coordinator reads them from `__share_group_state`. Where that has no leader it tries for 30s, and then answers
//! without an error that there are none.

use std::time::{Duration, Instant};

use super::coordinators::ByGroup;
use super::{Denials, Dispatcher, Operation, metadata};
use crate::kafka::api::{Error, ErrorCode, GroupOffsets};
use crate::snapshot::Name;

const TOPIC: &str = "__share_group_state";
/// Without the right to describe the topic, only the time that the answer took shows it.
const GIVEN_UP_AFTER: Duration = Duration::from_secs(25);

pub fn lacks_leader(dispatcher: &mut Dispatcher, denials: &mut Denials) -> bool {
    let name = Name::from(TOPIC);
    if denials.has(Operation::Describe, &name) {
        return false;
    }
    let topic = metadata::describe(dispatcher, vec![name.clone()]).remove(TOPIC);
    if let Some(Err(error)) = &topic
        && error.code() == Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED)
    {
        denials.note(Operation::Describe, &name);
    }
    topic.and_then(Result::ok).is_some_and(|topic| topic.partitions.iter().any(|placement| placement.leader.is_none()))
}

pub fn was_lost_meanwhile(
    dispatcher: &mut Dispatcher,
    denials: &mut Denials,
    answers: &ByGroup<GroupOffsets>,
    asked_at: Instant,
) -> bool {
    if answers.values().any(|answer| matches!(answer, Err(Error::Unanswered(_)))) {
        return lacks_leader(dispatcher, denials);
    }
    !answers.is_empty() && dispatcher.deadline.now() > asked_at + GIVEN_UP_AFTER
}
