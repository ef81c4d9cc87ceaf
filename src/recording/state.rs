//! The history that one run leaves to the next: a few samples, and each group's progress.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::SignedDuration;

use super::format::{self, STATE, State};
use super::{Mark, decode, encode, memory};
use crate::analysis::{History, Horizon};
use crate::config::Scope;
use crate::files;
use crate::snapshot::{Name, Probes};

const MOST_SAMPLES: usize = 6;
const LIMIT: u64 = 512 * files::MEGABYTE;
/// For how long a group is remembered that no run looks at.
const KEEP_OTHERS: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct StateFile {
    path: PathBuf,
    cluster_id: Option<Name>,
}

impl StateFile {
    pub fn new(path: &Path) -> Result<Self> {
        // Through a link, its target is replaced and the link stays.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        ensure!(
            path.is_file() || !path.exists(),
            "{} is not a plain file, so it cannot hold state. Name one.",
            path.display()
        );
        let state = Self { path, cluster_id: None };
        tempfile::tempfile_in(state.folder()).map_err(|cause| state.failure(cause))?;
        Ok(state)
    }

    /// `None` for a file that is new or empty.
    pub fn load(&mut self) -> Result<Option<History>> {
        let Some(state) = self.read()? else { return Ok(None) };
        self.cluster_id = state.cluster_id.clone();
        restore(state).map_err(|cause| self.damaged(cause))
    }

    pub fn check_cluster(&mut self, id: Option<&str>) -> Result<()> {
        match (&self.cluster_id, id) {
            (Some(stored), Some(id)) if **stored != *id => {
                bail!(
                    "{} belongs to cluster {stored}, and this is cluster {id}. Give each cluster a state file of its own.",
                    self.path.display()
                )
            }
            (None, _) => self.cluster_id = id.map(Name::from),
            _ => {}
        }
        Ok(())
    }

    /// Replaces the file whole. What other runs know of other groups and topics is kept. It waits for
    /// another run's save no longer than `patience`.
    pub fn save(&self, history: &History, scope: &Scope, patience: Duration) -> Result<()> {
        // The file itself is replaced, so its folder carries the lock. Without locks, the last
        // run to end wins, and the file is still whole.
        let folder = File::open(self.folder());
        let is_locked = folder.as_ref().map_or(Ok(false), |folder| files::lock(folder, patience)).map_err(|_| {
            anyhow!("the state file {} was not saved, since another run holds the lock on its folder. Check for one that hangs.", self.path.display())
        })?;
        if is_locked {
            files::remove_leftovers(self.folder());
        }
        let (latest, none) = (history.latest(), Probes::default());
        let mut stills: Vec<_> = memory::stills(&history.memory)
            .filter(|it| scope.has_group(&it.group) && scope.has_topic(&it.topic))
            .collect();
        let mut rhythms: Vec<_> = memory::rhythms(&history.memory).filter(|it| scope.has_group(&it.group)).collect();
        if let Some(other) = self.read()? {
            let clusters = other.cluster_id.as_ref().zip(self.cluster_id.as_ref());
            ensure!(
                clusters.is_none_or(|(a, b)| a == b),
                "{} was taken by a run on another cluster. Give each its own.",
                self.path.display()
            );
            let others =
                other.stills.into_iter().filter(|it| !scope.has_group(&it.group) || !scope.has_topic(&it.topic));
            let is_recent = |last_seen| latest.taken_at.duration_since(last_seen) < KEEP_OTHERS;
            stills.extend(others.filter(|it| is_recent(it.last_seen)));
            rhythms
                .extend(other.rhythms.into_iter().filter(|it| !scope.has_group(&it.group) && is_recent(it.last_seen)));
        }
        let all: Vec<_> = history.samples().filter(|sample| !sample.is_past).collect();
        let kept = all.len().min(MOST_SAMPLES);
        let spread = (0..kept).map(|index| all[index * (all.len() - 1) / (kept - 1).max(1)]);
        let probes = |sample| if std::ptr::eq(sample, latest) { &history.probes } else { &none };
        let samples = spread.map(|sample| encode::line(sample, probes(sample), Mark::default())).collect();
        let state = State {
            format: STATE.to_owned(),
            version: format::VERSION,
            cluster_id: self.cluster_id.clone(),
            samples,
            stills,
            rhythms,
        };
        let json = serde_json::to_vec(&state)?;
        ensure!(json.len() as u64 <= LIMIT, "the state would exceed 512 MB, and was not saved. Choose fewer groups.");
        files::replace(&self.path, &json).map_err(|cause| self.failure(cause))
    }

    fn read(&self) -> Result<Option<State>> {
        let check = |head: &[u8]| format::check_head(head, STATE);
        let json =
            if self.path.exists() { files::read_if(&self.path, "state file", LIMIT, check)? } else { Vec::new() };
        if json.trim_ascii().is_empty() {
            return Ok(None);
        }
        format::check_header(&json, STATE).context(self.path.display().to_string())?;
        serde_json::from_slice(&json).map(Some).map_err(|cause| self.damaged(cause))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        anyhow!(
            "{} is damaged, or is no state file ({cause}). Delete it to start afresh, or name another.",
            self.path.display()
        )
    }

    fn failure(&self, cause: std::io::Error) -> anyhow::Error {
        anyhow!(
            "cannot write the state file {}: {}. Check the folder, its permissions and the free space.",
            self.path.display(),
            cause.kind()
        )
    }
}

pub fn restore(state: State) -> Result<Option<History>> {
    let mut samples = state.samples.into_iter().map(decode::line);
    let Some((first, probes, _)) = samples.next().transpose()? else { return Ok(None) };
    // The run that takes it up sets its own horizon.
    let mut history = History::new(first, Some(Horizon { span: Duration::MAX, least: 0 }));
    history.probes = probes;
    for sample in samples {
        let (snapshot, probes, _) = sample?;
        history.push(snapshot);
        history.probes = probes;
    }
    memory::restore(&mut history.memory, state.stills, state.rhythms)?;
    Ok(Some(history))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_rhythm_opens_without_the_samples_that_taught_it() {
        let mut state: State =
            serde_json::from_str(include_str!("../../tests/fixtures/state-v1-rhythms.json")).unwrap();
        state.samples.drain(..state.samples.len() - 1);
        let history = restore(state).unwrap().unwrap();
        let group = &history.memory.groups["spare-members"];
        assert_eq!(group.rhythm.interval(), Some(5.151));
        assert!(group.partitions.values().all(|partition| partition.moves[1].is_some()));
    }
}
