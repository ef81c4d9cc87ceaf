//! The file in which one run leaves its groups' activity to the next.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::format::{self, STATE};
use super::{activity, state_v1};
use crate::analysis::Observations;
use crate::analysis::activity::Activity;
use crate::analysis::time::Time;
use crate::config::Scope;
use crate::files;
use crate::snapshot::Name;
const LIMIT: u64 = 512 * files::MEGABYTE;
/// A group that no run looks at is remembered for this many seconds.
const KEEP_OTHERS: f64 = 7.0 * 86_400.0;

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
    pub fn load(&mut self) -> Result<Option<Activity>> {
        let Some((cluster_id, activity)) = self.read()? else { return Ok(None) };
        self.cluster_id = cluster_id;
        Ok(Some(activity))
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
    pub fn save(&self, observed: &Observations, scope: &Scope, patience: Duration) -> Result<()> {
        // The file itself is replaced, so its folder carries the lock. Without locks, the last
        // run to end wins, and the file is still whole.
        let folder = File::open(self.folder());
        let is_locked = folder.as_ref().map_or(Ok(false), |folder| files::lock(folder, patience)).map_err(|_| {
            anyhow!("the state file {} was not saved, since another run holds the lock on its folder. Check for one that hangs.", self.path.display())
        })?;
        if is_locked {
            files::remove_leftovers(self.folder());
        }
        let mut kept = observed.activity.clone();
        kept.groups.retain(|name, _| scope.has_group(name));
        let is_measured = |topic: &str| scope.has_topic(topic) || observed.latest().other_topics.contains(topic);
        kept.groups.values_mut().for_each(|group| group.topics.retain(|topic, _| is_measured(topic)));
        if let Some((cluster_id, others)) = self.read()? {
            let clusters = cluster_id.as_ref().zip(self.cluster_id.as_ref());
            ensure!(
                clusters.is_none_or(|(a, b)| a == b),
                "{} was taken by a run on another cluster. Give each its own.",
                self.path.display()
            );
            add_others(&mut kept, others, scope, observed.now());
        }
        let json = serde_json::to_vec(&activity::encode(&kept, self.cluster_id.clone()))?;
        ensure!(json.len() as u64 <= LIMIT, "the state would exceed 512 MB, and was not saved. Choose fewer groups.");
        files::replace(&self.path, &json).map_err(|cause| self.failure(cause))
    }

    fn read(&self) -> Result<Option<(Option<Name>, Activity)>> {
        let check = |head: &[u8]| format::check_head(head, STATE);
        let json =
            if self.path.exists() { files::read_if(&self.path, "state file", LIMIT, check)? } else { Vec::new() };
        if json.trim_ascii().is_empty() {
            return Ok(None);
        }
        format::check_header(&json, STATE).context(self.path.display().to_string())?;
        decode(&json).map(Some).map_err(|cause| self.damaged(cause))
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

/// Gives the cluster's id and the activity, from a file of any version.
pub fn decode(json: &[u8]) -> Result<(Option<Name>, Activity)> {
    if serde_json::from_slice::<format::Header>(json)?.version < activity::VERSION {
        let state: state_v1::State = serde_json::from_slice(json)?;
        return Ok((state.cluster_id.clone(), state_v1::decode(state)?));
    }
    let state: activity::State = serde_json::from_slice(json)?;
    Ok((state.cluster_id.clone(), activity::decode(state)?))
}

/// Adds what other runs know of other groups and topics, and drops what nobody has looked at for long.
fn add_others(own: &mut Activity, mut others: Activity, scope: &Scope, now: Time) {
    for (name, mut group) in others.groups {
        let is_ours = |topic: &str| scope.has_group(&name) && scope.has_topic(topic);
        group.topics.retain(|topic, commits| !is_ours(topic) && now - commits.seen_at < KEEP_OTHERS);
        match own.groups.get_mut(&name) {
            Some(ours) => {
                group.topics.into_iter().for_each(|(topic, theirs)| _ = ours.topics.entry(topic).or_insert(theirs))
            }
            None if !group.topics.is_empty() => drop(own.groups.insert(name, group)),
            None => {}
        }
    }
    for name in own.groups.values().flat_map(|group| group.topics.keys()) {
        if let Some(ends) = others.topics.remove(name) {
            own.topics.entry(name.clone()).or_insert(ends);
        }
    }
}
