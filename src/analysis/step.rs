//! What to do next. `render/` spells each action as a command.

use std::time::Duration;

use crate::snapshot::{Name, TopicPartition};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Say(String),
    Run(Action),
    /// Add an entry with this `max-age` for the group to the limits file.
    Declare(Duration),
}

/// None of these changes anything in the cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Diagnose,
    DiagnoseFor(Duration),
    DiagnoseWithout(Name),
    ShowRecord,
    History,

    DescribeWithAges,
    DescribePatiently,
    ListMembers,
    ListLagging,
    /// Takes the topic, and not the group.
    ListReplicas(Name),
    WaitUntilCurrent(Duration),
    PlanDeletion(Name),
    PlanGroupDeletion,
    /// The partitions are sorted.
    PlanReset(Vec<TopicPartition>, Reset),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reset {
    /// The skip is refused unless the commit is still this offset.
    SkipRecord(i64),
    ToOffset(i64),
    NegativeToEarliest,
    ExpiredToEarliest,
}

/// Long enough for three commits, or for two a minute apart, and twice as long as the last.
pub fn longer_window(window_seconds: Option<f64>, commit_interval: Option<f64>) -> Duration {
    let seconds = window_seconds.unwrap_or(0.0);
    whole_minutes((2.0 * seconds).max(commit_interval.map_or(150.0, |interval| 3.5 * interval)))
}

pub fn whole_minutes(seconds: f64) -> Duration {
    // A measured window runs a little over its length, which must not add a minute.
    Duration::from_mins(((seconds - 2.0) / 60.0).ceil().clamp(1.0, 1e6) as u64)
}
