//! What brokers have denied. An authorizer logs every denial, so a command that runs on does not
//! ask again with each look.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::snapshot::Name;

/// After this long the right may have been granted.
const REMEMBERED: Duration = Duration::from_secs(3600);

/// An operation, as ACLs name it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Describe,
    DescribeConfigs,
    Read,
}

#[derive(Default)]
pub struct Denials(HashMap<(Operation, Name), Instant>);

impl Denials {
    pub fn note(&mut self, operation: Operation, topic: &Name) {
        self.0.insert((operation, topic.clone()), Instant::now());
    }

    pub fn has(&self, operation: Operation, topic: &Name) -> bool {
        self.0.contains_key(&(operation, topic.clone()))
    }

    /// Whether a right is missing that it takes to read the topic.
    pub fn hides(&self, topic: &Name) -> bool {
        self.has(Operation::Describe, topic) || self.has(Operation::Read, topic)
    }

    pub fn forget_old(&mut self) {
        self.0.retain(|_, when| when.elapsed() < REMEMBERED);
    }
}
