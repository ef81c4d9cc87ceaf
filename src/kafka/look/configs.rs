//! Topics' retention settings.

use std::collections::BTreeMap;

use super::Look;
use super::outcome::fault_or_gap;
use crate::kafka::denials::Operation;
use crate::kafka::failure::Failure;
use crate::kafka::ffi::{Reply, Request};
use crate::snapshot::{Fault, FaultKind, Name, TopicConfig};

/// Each topic's answer has dozens of settings.
const TOPICS_PER_CALL: usize = 50;

impl Look<'_> {
    pub fn configs(mut self, topics: &[Name]) -> BTreeMap<Name, Result<TopicConfig, Fault>> {
        let mut configs: BTreeMap<_, _> = topics.iter().map(|topic| (topic.clone(), Err(fault_or_gap(None)))).collect();
        let (denied, allowed): (Vec<_>, Vec<_>) =
            topics.iter().cloned().partition(|topic| self.denials.has(Operation::DescribeConfigs, topic));
        configs.extend(denied.into_iter().map(|topic| (topic, Err(denial()))));
        for topics in allowed.chunks(TOPICS_PER_CALL) {
            match self.flight.healthy_broker().map(|broker| self.flight.ask(broker, Request::Configs(topics.to_vec())))
            {
                Some(Ok(Reply::Configs(replies))) => {
                    configs.extend(
                        replies.into_iter().map(|(topic, config)| (topic, config.map_err(|it| fault(it.into())))),
                    );
                }
                Some(Err(failure)) => {
                    configs.extend(topics.iter().map(|topic| (topic.clone(), Err(fault(failure.clone())))))
                }
                _ => {}
            }
        }
        for topic in allowed.iter().filter(|topic| configs.get(*topic) == Some(&Err(denial()))) {
            self.denials.note(Operation::DescribeConfigs, topic);
        }
        configs
    }
}

fn denial() -> Fault {
    Fault::new(FaultKind::Authorization, "access is denied. Ask for the DescribeConfigs right on the topic.")
}

fn fault(Failure { fault, .. }: Failure) -> Fault {
    match fault.kind {
        FaultKind::Authorization => denial(),
        FaultKind::Unsupported => Fault::new(fault.kind, "this cluster does not give its topics' settings."),
        _ => fault,
    }
}
