//! The groups that were not chosen. They are looked at once a chosen group has a fault that they may share.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::analysis::{Criteria, GroupReport, Kept, Observations, Window, judge_groups};
use crate::budget::TIME_FOR_OTHER_GROUPS;
use crate::config::Scope;
use crate::kafka::Limit;
use crate::recording::Replay;
use crate::sampling::{Connected, ExactAges, Questions};

#[derive(Default)]
pub struct OtherGroups {
    pub groups: Vec<GroupReport>,
    /// Set where time ran out, so that groups which share the fault may be missing.
    pub note: Option<String>,
}

impl OtherGroups {
    pub fn in_cluster(cluster: &mut Connected, scope: &Scope, criteria: &Criteria) -> Self {
        let criteria = &Criteria { named: Default::default(), ..criteria.clone() };
        let limit = Limit { at: Instant::now() + TIME_FOR_OTHER_GROUPS, is_firm: true };
        let earlier_limit = cluster.collector.limit.replace(limit);
        let mut observed = Observations::new(cluster.collector.look(&all_groups(scope)), Window::None);
        let ages = ExactAges::Of(Default::default());
        Questions { criteria: criteria.clone(), ages, ..Questions::default() }.ask(cluster, &mut observed);
        cluster.collector.limit = earlier_limit;
        let note = "not all other groups were seen in time. For all that share this fault, use diagnose --all-groups.";
        Self {
            note: cluster.collector.time_left().is_zero().then(|| note.to_owned()),
            ..Self::of(&observed, scope, criteria)
        }
    }

    /// A pipe cannot be read a second time, so it gives none.
    pub fn in_recording(path: &Path, window: Option<Duration>, scope: &Scope, criteria: &Criteria) -> Result<Self> {
        let mut observed = None;
        if path.is_file() {
            let (mut replay, all) = (Replay::open(path, window, true)?, all_groups(scope));
            while replay.advance(&mut observed, &all)? {}
        }
        Ok(observed.map(|it| Self::of(&it, scope, criteria)).unwrap_or_default())
    }

    fn of(observed: &Observations, scope: &Scope, criteria: &Criteria) -> Self {
        let others = Vec::from_iter(observed.latest().groups.iter().filter(|group| !scope.has_group(&group.name)));
        Self {
            groups: judge_groups(observed, &others, &Criteria { kept: Kept::Totals, ..criteria.clone() }),
            note: None,
        }
    }
}

fn all_groups(scope: &Scope) -> Scope {
    Scope { all_groups: true, limits: scope.limits.clone(), catalog: scope.catalog.clone(), ..Scope::default() }
}
