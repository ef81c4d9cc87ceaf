//! What is known so far of the age on each of a group's rows.

use jiff::Timestamp;

use super::ages::limits;
use super::search_set::time_for;
use crate::analysis::age::Searched;
use crate::analysis::criteria::GroupCriteria;
use crate::analysis::observations::Observations;
use crate::analysis::reading::{Measured, Reading};
use crate::analysis::row_inputs::RowInputs;
use crate::snapshot::{FaultKind, Group};

pub struct KnownAges {
    pub rows: Vec<Reading>,
    /// One for each row.
    pub efforts: Vec<Effort>,
    /// The ages at which the group's verdict can change, and the time to search for each.
    pub limits: [(f64, Option<Timestamp>); 3],
}

/// What has been tried on one row.
pub struct Effort {
    pub searched: Searched,
    /// Whether each of the limits has been searched for.
    pub has_searched: [bool; 3],
    /// Whether the broker has refused to search the partition.
    pub is_refused: bool,
    /// The commit, or a share group's position.
    pub commit: Option<i64>,
    /// The seconds for which looks have found the same offset unread.
    pub seen_waiting: f64,
}

impl KnownAges {
    pub fn of(observed: &Observations, group: &Group, criteria: &GroupCriteria) -> Self {
        let limits = limits(observed, criteria).map(|age| (age, time_for(observed, age)));
        let mut efforts = Vec::with_capacity(group.commits.as_ref().map_or(0, |commits| commits.count()));
        let Measured { rows, searched } = Measured::new(observed, group, criteria, |inputs| {
            efforts.push(Effort {
                searched: Searched::default(),
                has_searched: limits.map(|(_, time)| inputs.searches.iter().any(|(at, _)| Some(*at) == time)),
                is_refused: matches!(inputs.searches, [(_, Err(fault)), ..] if fault.kind == FaultKind::Broker),
                commit: inputs.commit,
                seen_waiting: waiting_since(inputs).map_or(0.0, |since| observed.now() - since),
            })
        });
        efforts.iter_mut().zip(searched).for_each(|(effort, searched)| effort.searched = searched);
        Self { rows, efforts, limits }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Reading, &Effort)> {
        self.rows.iter().zip(&self.efforts)
    }
}

fn waiting_since(inputs: &RowInputs) -> Option<f64> {
    let (moved_at, committed) = (inputs.commits.moves.last()?.at, inputs.share.map_or(inputs.commit, |it| it.start)?);
    Some(inputs.ends.first_seen(committed)?.max(moved_at))
}
