//! Topics' retention settings.

use std::collections::BTreeMap;

use super::denials::{Denials, Operation};
use super::dispatcher::{Answer, Calls, Dispatcher};
use crate::kafka::api::{DescribeConfigs, Error, ErrorCode};
use crate::kafka::deadline::Patience;
use crate::snapshot::{Fault, FaultKind, Name, TopicConfig};

/// Each topic's answer has dozens of settings.
const TOPICS_PER_REQUEST: usize = 50;

type ByTopic<E> = BTreeMap<Name, Result<TopicConfig, E>>;

/// Settings that have been asked for, and not yet awaited.
pub struct Configs {
    calls: Calls<DescribeConfigs>,
    answers: ByTopic<Error>,
}

impl Configs {
    pub fn start(dispatcher: &mut Dispatcher, denials: &Denials, topics: &[Name]) -> Self {
        let (denied, allowed): (Vec<_>, Vec<_>) =
            topics.iter().cloned().partition(|it| denials.has(Operation::DescribeConfigs, it));
        let calls = dispatcher.calls(Patience::new(false));
        if let Some(broker) = dispatcher.healthy_broker() {
            for topics in allowed.chunks(TOPICS_PER_REQUEST) {
                dispatcher.send(&calls, broker, DescribeConfigs { topics: topics.to_vec() });
            }
        }
        let denied = denied.into_iter().map(|topic| (topic, Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED.into())));
        Self { calls, answers: allowed.into_iter().map(|topic| (topic, Err(Error::LeftOut))).chain(denied).collect() }
    }

    pub fn finish(mut self, dispatcher: &mut Dispatcher, denials: &mut Denials) -> ByTopic<Fault> {
        while let Some(Answer { request, result, .. }) = dispatcher.next(&mut self.calls) {
            let answers: Vec<_> = match result {
                Ok(answers) => answers.into_iter().map(|(topic, it)| (topic, it.map_err(Error::from))).collect(),
                Err(error) => request.topics.into_iter().map(|topic| (topic, Err(error.clone()))).collect(),
            };
            for (topic, config) in answers {
                if config.as_ref().is_err_and(|it| it.fault().kind == FaultKind::Authorization) {
                    denials.note(Operation::DescribeConfigs, &topic);
                }
                self.answers.insert(topic, config);
            }
        }
        self.answers.into_iter().map(|(topic, config)| (topic, config.map_err(|it| reworded(it.fault())))).collect()
    }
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
