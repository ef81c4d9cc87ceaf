//! Says what a group or a topic that does not exist may have been meant to be.

use super::dispatcher::Dispatcher;
use super::{Cache, metadata};
use crate::config::Scope;
use crate::snapshot::{Fault, FaultKind, Name, Problem, Snapshot};
use crate::words::{near_names, shell};

pub fn explain(dispatcher: &mut Dispatcher, cache: &mut Cache, scope: &Scope, snapshot: &mut Snapshot) {
    let mut offer = |name: &Name, fault: &mut Fault| {
        let is_slip = match fault.kind {
            FaultKind::UnknownGroup => scope.named.contains(name),
            FaultKind::UnknownTopic => scope.topics.contains(name),
            _ => false,
        };
        if is_slip {
            let topics = cache.topic_names.get_or_insert_with(|| metadata::names(dispatcher, scope));
            fault.message = better_message(name, fault.kind, topics).map_or(fault.message.clone(), Into::into);
        }
    };
    for Problem { fault, group, topic, partition } in
        snapshot.problems.iter_mut().chain(&mut snapshot.replicas.problems)
    {
        if let (Some(name), None) = (topic.as_ref().or(group.as_ref()), partition) {
            offer(name, fault);
        }
    }
    for (name, topic) in &mut snapshot.topics {
        if let Err(fault) = &mut topic.partitions {
            offer(name, fault);
        }
    }
}

fn better_message(name: &Name, kind: FaultKind, topics: &[Name]) -> Option<String> {
    if kind == FaultKind::UnknownGroup {
        let option = if name.starts_with('-') { "--topic=" } else { "" };
        let command = format!("laglens topic {option}{}", shell(name));
        return topics
            .contains(name)
            .then(|| format!("no such group, but a topic. To see who reads it, run: {command}"));
    }
    let others = topics.iter().filter(|topic| *topic != name).map(|topic| &**topic);
    let near: Vec<_> = near_names(name, others).into_iter().map(shell).collect();
    (!near.is_empty()).then(|| format!("no such topic. Did you mean {}?", near.join(" or ")))
}
