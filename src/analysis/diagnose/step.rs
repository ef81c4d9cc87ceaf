//! What to do next. `render/` spells each action as a command.

use std::time::Duration;

use super::Finding;
use crate::analysis::Row;
use crate::snapshot::{Name, TopicPartition};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Say(String),
    Run(Action),
}

/// None of these changes anything in the cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Diagnose,
    DiagnoseFor(Duration),
    DiagnoseWithout(Name),
    ShowRecord,
    History,
    DescribeFor(Duration),
    DescribeWithAges,
    DescribePatiently,
    ListMembers,
    ListLagging,
    /// It is about the topic, and not the group.
    ListReplicas(Name),
    WaitUntilCurrent(Duration),
    PlanDeletion(Name),
    /// The partitions are sorted.
    PlanReset(Vec<TopicPartition>, Reset),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reset {
    SkipRecord,
    ToOffset(i64),
    NegativeToEarliest,
    ExpiredToEarliest,
}

/// Long enough for three commits, or for two a minute apart, and twice as long as the last.
pub fn longer_window(window_seconds: Option<f64>, commit_interval: Option<f64>) -> Duration {
    let Some(seconds) = window_seconds else { return Duration::from_secs(30) };
    whole_minutes((2.0 * seconds).max(commit_interval.map_or(150.0, |interval| 3.5 * interval)))
}

pub(super) fn whole_minutes(seconds: f64) -> Duration {
    // A window is a little longer than was asked for.
    Duration::from_mins(((seconds - 2.0) / 60.0).ceil().clamp(1.0, 1e6) as u64)
}

impl Finding {
    pub(super) fn say(mut self, text: impl Into<String>) -> Self {
        self.next_steps.push(Step::Say(text.into()));
        self
    }

    pub(super) fn run(mut self, action: Action) -> Self {
        self.next_steps.push(Step::Run(action));
        self
    }

    /// The plan changes nothing, and itself says how to apply it.
    pub(super) fn plan(self, purpose: &str, rows: &[&Row], reset: Reset) -> Self {
        let mut partitions: Vec<_> = rows.iter().map(|row| row.partition_id()).collect();
        partitions.sort();
        self.say(format!("{purpose}, see this plan. It changes nothing:")).run(Action::PlanReset(partitions, reset))
    }
}
