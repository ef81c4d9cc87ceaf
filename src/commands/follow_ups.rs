//! Turns a command's options into the questions that follow each of its looks.

use std::time::Duration;

use super::options::Sampling;
use crate::analysis::Criteria;
use crate::config::Scope;
use crate::kafka::ExpectedReads;
use crate::sampling::{AskedSpan, ExactAges, Questions};

/// What a command wants to know beyond what every command does.
#[derive(Clone, Copy, Default)]
pub struct FollowUps {
    /// Whether to read ages for every group, and not only those that are named.
    pub ages: bool,
    /// Whether to sample the keys of hot partitions.
    pub keys: bool,
    /// An age that a verdict turns on.
    pub age_limit: Option<Duration>,
    /// How much to read of every group's past, unless `--since` says otherwise.
    pub past: Option<AskedSpan>,
    /// Set for `serve`, where no person waits for the answer. A look may then read days of the past.
    pub is_patient: bool,
    pub is_diagnosis: bool,
    pub max_silence: Option<Duration>,
}

impl FollowUps {
    pub fn criteria(self, criteria: Criteria, sampling: &Sampling, scope: &Scope) -> Criteria {
        let named = if sampling.ages.no_age { Default::default() } else { scope.named.clone().into() };
        Criteria { named, is_diagnosis: self.is_diagnosis, max_silence: self.max_silence, ..criteria }
    }

    pub fn questions(self, sampling: &Sampling, scope: &Scope, criteria: Criteria) -> Questions {
        // The reader will want to see the last commits of groups that were chosen by them.
        let since = sampling.since.or(scope.idle_for).map(|length| AskedSpan { length, until: None, is_chart: false });
        Questions {
            criteria,
            ages: sampling.ages.choice(self.ages, scope),
            age_limit: self.age_limit,
            skips_past: sampling.since == Some(Duration::ZERO),
            is_patient: self.is_patient,
            is_recorded: sampling.recordings.record.is_some(),
            asked: since.or(self.past),
            keys: self.keys,
            has_every_last_write: self.is_patient,
        }
    }
}

pub fn expected_reads(questions: &Questions, scope: &Scope) -> ExpectedReads {
    match &questions.ages {
        ExactAges::Never => ExpectedReads::None,
        _ if questions.is_patient => ExpectedReads::Any,
        ExactAges::Of(named) if named.is_empty() && scope.external.is_empty() => ExpectedReads::Searches,
        ExactAges::Of(_) | ExactAges::All => ExpectedReads::Records,
    }
}
