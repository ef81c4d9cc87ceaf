//! Keeps apart the runs that wrote to one recording, so that each is judged by its own samples.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Mark;
use crate::analysis::Observations;
use crate::snapshot::Name;

/// So many runs may write to one file at a time.
pub const MOST_RUNS: usize = 16;

pub struct Run {
    id: Option<u32>,
    /// Those of its latest sample that had any, whether or not they are chosen now.
    groups: BTreeSet<Name>,
    first_at: Timestamp,
    last_at: Timestamp,
    /// Whether any of its samples had something that is chosen. It is `None` while none had anything at all.
    pub is_chosen: Option<bool>,
    /// The caller holds the observations of one run at a time.
    is_lent: bool,
    observed: Option<Observations>,
}

/// The run with the latest sample comes last.
#[derive(Default)]
pub struct Runs(Vec<Run>);

impl Runs {
    /// Takes out the run that took a sample of these groups, or makes a new one.
    pub fn take(&mut self, groups: BTreeSet<Name>, at: Timestamp, mark: Mark) -> Run {
        // Without an id, a sample continues the latest such run on any of its groups.
        let may_share = |run: &Run| groups.is_empty() || run.groups.is_empty() || !run.groups.is_disjoint(&groups);
        let is_own = |run: &Run| run.id == mark.run && (run.id.is_some() || may_share(run));
        let index = if mark.starts_window { None } else { self.0.iter().rposition(is_own) };
        match index.map(|index| self.0.remove(index)) {
            Some(run) if groups.is_empty() => Run { last_at: at, ..run },
            Some(run) => Run { groups, last_at: at, ..run },
            None => {
                Run { id: mark.run, groups, first_at: at, last_at: at, is_chosen: None, is_lent: false, observed: None }
            }
        }
    }

    pub fn put(&mut self, run: Run) {
        self.0.push(run);
        if self.0.len() > MOST_RUNS {
            let is_spent = |run: &Run| self.is_superseded(run) || run.is_chosen != Some(true);
            let index = self.0[..MOST_RUNS].iter().position(is_spent).unwrap_or(0);
            self.0.remove(index);
        }
    }

    /// Takes back the observations that the caller holds, and lends it those of `run`.
    pub fn switch_to(&mut self, mut run: Run, held: Option<Observations>) -> Option<Observations> {
        if let Some(lender) = self.0.iter_mut().chain([&mut run]).find(|it| it.is_lent) {
            (lender.is_lent, lender.observed) = (false, held);
        }
        let observed = run.observed.take();
        self.put(Run { is_lent: true, ..run });
        observed
    }

    /// Gives the histories that are not lent, the latest first. A run counts until a later one on any of its groups has
    /// begun, and after that only if it was the last to see one of the `named` groups.
    pub fn all_observed<'a>(&'a self, named: &'a BTreeSet<Name>) -> impl Iterator<Item = &'a Observations> {
        let last_to_see = |group| self.0.iter().rfind(|run| run.groups.contains(group));
        let is_needed = move |run: &Run| named.iter().filter_map(last_to_see).any(|last| std::ptr::eq(last, run));
        let chosen = self.0.iter().rev().filter(|run| run.is_chosen == Some(true));
        chosen.filter(move |run| !self.is_superseded(run) || is_needed(run)).filter_map(|run| run.observed.as_ref())
    }

    fn is_superseded(&self, run: &Run) -> bool {
        let mut later = self.0.iter().filter(|it| it.is_chosen == Some(true) && it.first_at > run.last_at);
        later.any(|it| !it.groups.is_disjoint(&run.groups))
    }
}
