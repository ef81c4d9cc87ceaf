//! Topics' retention settings.

use std::collections::BTreeMap;

use super::denials::{Denials, Operation};
use super::dispatcher::{Answer, Dispatcher};
use crate::kafka::api::{DescribeConfigs, Error, ErrorCode};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Fault, FaultKind, Name, TopicConfig};

/// Each topic's answer has dozens of settings.
const TOPICS_PER_REQUEST: usize = 50;

pub fn configs(
    dispatcher: &mut Dispatcher,
    denials: &mut Denials,
    topics: &[Name],
) -> BTreeMap<Name, Result<TopicConfig, Fault>> {
    let (denied, allowed): (Vec<_>, Vec<_>) =
        topics.iter().cloned().partition(|it| denials.has(Operation::DescribeConfigs, it));
    let mut configs: BTreeMap<_, _> = allowed.iter().map(|topic| (topic.clone(), Err(Error::LeftOut))).collect();
    let mut calls = dispatcher.calls(Patience::new(false));
    if let Some(broker) = dispatcher.healthy_broker() {
        for topics in allowed.chunks(TOPICS_PER_REQUEST) {
            dispatcher.send(&calls, broker, DescribeConfigs { topics: topics.to_vec() });
        }
    }
    while let Some(Answer { request, result, .. }) = dispatcher.next(&mut calls) {
        match result {
            Ok(answers) => {
                configs.extend(answers.into_iter().map(|(topic, config)| (topic, config.map_err(Error::from))))
            }
            Err(error) => configs.extend(request.topics.into_iter().map(|topic| (topic, Err(error.clone())))),
        }
    }
    let newly_denied =
        configs.iter().filter(|(_, it)| it.as_ref().is_err_and(|it| it.fault().kind == FaultKind::Authorization));
    newly_denied.for_each(|(topic, _)| denials.note(Operation::DescribeConfigs, topic));
    configs.extend(denied.into_iter().map(|topic| (topic, Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED.into()))));
    configs.into_iter().map(|(topic, config)| (topic, config.map_err(|error| reworded(error.fault())))).collect()
}

fn reworded(fault: Fault) -> Fault {
    match fault.kind {
        FaultKind::Authorization => {
            Fault::new(fault.kind, "access is denied. Ask for the DescribeConfigs right on the topic.")
        }
        FaultKind::Unsupported => Fault::new(fault.kind, "this cluster does not give its topics' settings."),
        _ => fault,
    }
}
