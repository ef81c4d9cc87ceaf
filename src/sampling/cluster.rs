//! What a cluster can be asked after a look.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use crate::analysis::{LastCommit, Observations};
use crate::budget::ReadBudget;
use crate::kafka::Collector;
use crate::snapshot::*;
use crate::{demo, external};

/// All requests share what is left of the latest look's deadline.
pub trait Cluster {
    fn time_left(&self) -> Duration;

    /// How long ago a look was taken.
    fn time_since(&self, _look: Timestamp) -> Duration {
        Duration::ZERO
    }

    /// Does work that may take no more than this.
    fn within<T>(&mut self, time: Duration, work: impl FnOnce(&mut Self) -> T) -> T;

    fn ask(&mut self, round: &Round, look: &Snapshot) -> Answers;

    /// Adds the answers to the observations. An empty round is not sent.
    fn ask_for(&mut self, observed: &mut Observations, round: Round) {
        if !round.is_empty() {
            let answers = self.ask(&round, observed.latest());
            observed.add_answers(answers);
        }
    }

    fn search(&mut self, searches: Searches) -> Search {
        let round = Round { searches, ..Round::default() };
        if round.is_empty() { Search::new() } else { self.ask(&round, &Snapshot::default()).search }
    }

    fn pasts(&mut self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>>;

    /// Fails if this machine's clock is seen to be ahead of the brokers' within that time.
    fn check_clock(&mut self, look: Timestamp, patience: Duration) -> Result<(), Fault>;

    /// Measures the topics again, once that much time has passed since the look.
    fn topics_after(&mut self, names: &[Name], look: Timestamp, pause: Duration) -> BTreeMap<Name, Topic>;

    fn transactions(
        &mut self,
        partitions: &[TopicPartition],
    ) -> BTreeMap<TopicPartition, Result<OpenTransaction, Fault>>;

    fn sample_keys(&mut self, partition: &TopicPartition, offsets: Range<i64>) -> KeySample;
}

/// A real cluster, or the demo's.
pub struct Connected {
    /// Never dropped, because closing the connections takes longer than a look. The end of the process closes them.
    pub collector: ManuallyDrop<Collector>,
    pub external: external::Readers,
    /// The demo's mock keeps no offsets topic and cannot search by time, so its script answers.
    pub demo: Option<demo::ScriptedPast>,
    /// The limits file that the profile names.
    pub limits_of_profile: Option<PathBuf>,
    /// The groups that `--idle-for` has chosen.
    pub idle_groups: BTreeMap<Name, LastCommit>,
}

impl Cluster for Connected {
    fn time_left(&self) -> Duration {
        self.collector.time_left()
    }

    fn time_since(&self, look: Timestamp) -> Duration {
        Timestamp::now().duration_since(look).try_into().unwrap_or_default()
    }

    fn within<T>(&mut self, time: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        let whole = self.collector.shorten_deadline(time);
        let outcome = work(self);
        self.collector.restore_deadline(whole);
        outcome
    }

    fn ask(&mut self, round: &Round, look: &Snapshot) -> Answers {
        let Some(demo) = &self.demo else { return self.collector.ask(round, look) };
        let Round { reads, age_limits, configs, .. } = round.clone();
        let of_the_mock = Round { reads, age_limits, configs, ..Round::default() };
        let (quotas, last_writes) =
            (round.quotas.then_some(Ok(Vec::new())), demo.last_writes(&round.last_writes, look));
        Answers { search: demo.search(&round.searches), quotas, last_writes, ..self.collector.ask(&of_the_mock, look) }
    }

    fn pasts(&mut self, look: &Snapshot, reaches: &BTreeMap<Name, Reach>) -> BTreeMap<Name, Result<GroupPast, Fault>> {
        match &self.demo {
            Some(demo) => demo.pasts(look, reaches),
            None => {
                let mut pasts = self.external.pasts(look, reaches, self.collector.time_left());
                pasts.append(&mut self.collector.pasts(look, reaches, ReadBudget::USUAL));
                pasts
            }
        }
    }

    fn check_clock(&mut self, look: Timestamp, patience: Duration) -> Result<(), Fault> {
        self.collector.check_own_clock(look, patience)
    }

    fn topics_after(&mut self, names: &[Name], look: Timestamp, pause: Duration) -> BTreeMap<Name, Topic> {
        let left = pause.saturating_sub(self.time_since(look));
        self.collector.sleep_until(std::time::Instant::now() + left);
        self.collector.topics(names)
    }

    fn transactions(
        &mut self,
        partitions: &[TopicPartition],
    ) -> BTreeMap<TopicPartition, Result<OpenTransaction, Fault>> {
        self.collector.transactions(partitions)
    }

    fn sample_keys(&mut self, partition: &TopicPartition, offsets: Range<i64>) -> KeySample {
        self.collector.sample_keys(partition, offsets)
    }
}
