//! The questions that follow a look. They go out in a few rounds, and each round needs the answers to the one before.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::cluster::Cluster;
use super::{ages, input, past};
use crate::analysis::thresholds::LATEST_SKIP;
use crate::analysis::{Criteria, Observations, judge_groups, questions};
use crate::budget::TIME_FOR_AGES;
use crate::snapshot::{Group, Name};

/// Whose oldest unread records are read on every partition. For other groups, searches by time do most of the work.
#[derive(Debug, Clone, Default)]
pub enum ExactAges {
    /// Nothing is read or searched at all.
    Never,
    Of(BTreeSet<Name>),
    #[default]
    All,
}

/// A span of the past that is wanted for every group, whether it is in doubt or not.
#[derive(Debug, Clone, Copy)]
pub struct AskedSpan {
    pub length: Duration,
    /// `None` for the time of the look.
    pub until: Option<Timestamp>,
    /// Whether lag is to be drawn over the whole span.
    pub is_chart: bool,
}

impl AskedSpan {
    /// A skip leaves no old record waiting, so `diagnose` reads this much for a named group that is not in doubt too.
    pub const OF_A_DIAGNOSIS: Self =
        Self { length: Duration::from_secs(LATEST_SKIP as u64), until: None, is_chart: false };
}

#[derive(Debug, Clone, Default)]
pub struct Questions {
    pub criteria: Criteria,
    pub ages: ExactAges,
    /// The age that a gate's condition names.
    pub age_limit: Option<Duration>,
    pub skips_past: bool,
    /// Whether nobody waits for the answers, so that they may take all of the time-out.
    pub is_patient: bool,
    /// Whether each past goes into a recording, which needs its commits as they were read.
    pub is_recorded: bool,
    /// The span from `--since`. Cleared after the first look, so that it is read once.
    pub asked: Option<AskedSpan>,
    /// Whether to sample the keys of hot partitions.
    pub keys: bool,
    /// Whether the last write of every topic is wanted, and not only those of groups that are named or have a limit.
    pub has_every_last_write: bool,
}

impl Questions {
    /// Asks all that the latest look leaves open.
    pub fn ask(&mut self, cluster: &mut impl Cluster, observed: &mut Observations) {
        let has_ages = !matches!(self.ages, ExactAges::Never);
        if has_ages {
            let time = cluster.time_left().mul_f64(if self.skips_past { 1.0 } else { TIME_FOR_AGES });
            let doubts = cluster.within(time, |cluster| ages::learn(self, cluster, observed));
            let has_measured = observed.latest().groups.iter().any(|group| group.commits.is_ok());
            let asked = self.asked.take_if(|_| has_measured && !self.skips_past);
            past::learn(self, cluster, observed, doubts, asked);
        }
        cluster.ask_for(observed, questions::settings(observed));
        if has_ages {
            cluster.ask_for(observed, questions::retention::round(observed, &self.criteria));
            input::learn(&self.criteria, cluster, observed);
        }

        // Open transactions and hot partitions need further requests, so the groups that could have them are judged
        // beforehand. Without an age or a second look, no transaction can be seen to last.
        let can_last = has_ages || observed.sampled_seconds().is_some();
        let held_topics = if can_last { questions::with_open_transactions(observed) } else { BTreeSet::new() };
        let seeks_keys = has_ages && self.keys;
        let is_concerned = |group: &&Group| {
            (!held_topics.is_empty() && group.topics().into_iter().any(|topic| held_topics.contains(topic)))
                || (seeks_keys && questions::may_have_a_hot_partition(observed, group))
        };
        let concerned = Vec::from_iter(observed.latest().groups.iter().filter(is_concerned));
        let groups = judge_groups(observed, &concerned, &self.criteria);
        let held = if can_last { questions::transactions(&groups) } else { Vec::new() };
        if !held.is_empty() {
            observed.probes.transactions = cluster.transactions(&held);
        }
        for (partition, offsets) in questions::key_samples(observed, &groups).into_iter().take_while(|_| seeks_keys) {
            let sample = cluster.sample_keys(&partition, offsets);
            observed.probes.keys.insert(partition, sample);
        }
    }

    pub(super) fn reads_all_of(&self, group: &Group) -> bool {
        match &self.ages {
            ExactAges::Never => false,
            ExactAges::Of(named) => named.contains(&group.name) || group.external.is_some(),
            ExactAges::All => true,
        }
    }
}
