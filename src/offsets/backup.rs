//! The commits as they were before a reset or a deletion. Users keep these, so add optional fields and change
//! nothing else.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use etcetera::BaseStrategy;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::LIMIT;
use crate::analysis::reset::{Offsets, Place};
use crate::files;
use crate::snapshot::{Name, StoredCommit};

pub const FORMAT: &str = "laglens-offsets-backup";
const VERSION: u64 = 1;
const NO_BACKUP: &str = "it is not a backup. Name a file that --execute wrote, or for a CSV file use --from-file.";

pub struct Backup {
    pub cluster_id: Option<Name>,
    pub commits: std::collections::BTreeMap<Place, Option<StoredCommit>>,
}

/// What every version has.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: String,
    version: u64,
    taken_at: Timestamp,
    cluster_id: Option<Name>,
    commits: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    group: Name,
    topic: Name,
    partition: i32,
    /// Null for no commit. It may not be left out, since that would read as the same.
    #[serde(deserialize_with = "Option::deserialize")]
    offset: Option<i64>,
    metadata_base64: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    leader_epoch: Option<i32>,
}

/// A new name in the user's state folder, which is made if need be.
pub fn default_path(group: &str, now: Timestamp) -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy()
        .context("there is no home folder for the backup. Name a file with --backup")?;
    let folder = folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("laglens/backups");
    std::fs::create_dir_all(&folder).map_err(|cause| unwritable(&folder, cause))?;
    let group: String = group.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    Ok(folder.join(format!("{}-{group}-{}.json", now.strftime("%Y%m%dT%H%M%SZ"), std::process::id())))
}

impl Backup {
    pub fn offsets(&self) -> Offsets {
        self.commits.iter().map(|(place, it)| (place.clone(), it.as_ref().map(|it| it.offset))).collect()
    }

    /// Returns when it is on disk. Never replaces a file.
    pub fn write(&self, path: &Path, now: Timestamp) -> Result<()> {
        let entry = |((group, topic, partition), commit): (&Place, &Option<StoredCommit>)| Entry {
            group: group.clone(),
            topic: topic.clone(),
            partition: *partition,
            offset: commit.as_ref().map(|commit| commit.offset),
            metadata_base64: commit.as_ref().map(|commit| BASE64_STANDARD.encode(&commit.metadata)).unwrap_or_default(),
            leader_epoch: commit.as_ref().and_then(|commit| commit.leader_epoch),
        };
        let (cluster_id, commits) = (self.cluster_id.clone(), self.commits.iter().map(entry).collect());
        let json = serde_json::to_string_pretty(&Stored {
            format: FORMAT.to_owned(),
            version: VERSION,
            taken_at: now,
            cluster_id,
            commits,
        })?;
        let mut file = File::create_new(path).map_err(|cause| unwritable(path, cause))?;
        let folder = || File::open(path.parent().unwrap_or(path))?.sync_all();
        writeln!(file, "{json}").and_then(|()| file.sync_all()).and_then(|()| folder()).map_err(|cause| {
            let _ = std::fs::remove_file(path);
            unwritable(path, cause)
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        // With its keys sorted, a backup names its format only after the commits.
        let check = |head: &[u8]| {
            ensure!(files::mentions(head, FORMAT) || files::mentions(head, "\"metadata_base64\""), NO_BACKUP);
            Ok(())
        };
        let text = files::text_of(&files::read_if(path, "backup", LIMIT, check)?, path, "backup")?;
        Self::parse(&text).with_context(|| path.display().to_string())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let damaged = |cause: &dyn std::fmt::Display| {
            anyhow!("it is damaged, or is no backup ({cause}). For a CSV file use --from-file.")
        };
        let header = match serde_json::from_str::<Header>(text) {
            Err(cause) if !cause.is_data() => return Err(damaged(&cause)),
            header => header.ok().filter(|header| header.format == FORMAT),
        };
        match header.map(|header| header.version) {
            Some(VERSION) => {}
            Some(later) if later > VERSION => {
                bail!("it has version {later}, and this laglens reads up to version {VERSION}. Upgrade laglens.")
            }
            _ => bail!(NO_BACKUP),
        }
        let stored: Stored = serde_json::from_str(text).map_err(|cause| damaged(&cause))?;
        let mut backup = Self { cluster_id: stored.cluster_id, commits: Default::default() };
        for Entry { group, topic, partition, offset, metadata_base64, leader_epoch } in stored.commits {
            let metadata = BASE64_STANDARD.decode(metadata_base64).map_err(|cause| damaged(&cause))?;
            let is_sound = partition >= 0
                && offset.is_none_or(|offset| offset >= 0)
                && group.len().max(topic.len()).max(metadata.len()) < 32_768;
            let earlier = backup.commits.insert(
                (group, topic, partition),
                offset.map(|offset| StoredCommit { offset, metadata, leader_epoch }),
            );
            ensure!(is_sound && earlier.is_none(), damaged(&"an entry is out of range, or there twice"));
        }
        ensure!(!backup.commits.is_empty(), damaged(&"it holds no commit"));
        Ok(backup)
    }
}

fn unwritable(path: &Path, cause: io::Error) -> anyhow::Error {
    anyhow!(
        "the backup {} cannot be written: {cause}. Name a new file in a folder that you can write to with --backup.",
        path.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leader_epoch_is_read_where_a_backup_has_one() {
        let first_epoch =
            |text| Backup::parse(text).unwrap().commits.into_values().next().unwrap().unwrap().leader_epoch;
        assert_eq!(first_epoch(include_str!("../../tests/fixtures/backup-v1.json")), None);
        assert_eq!(first_epoch(include_str!("../../tests/fixtures/backup-v1-epochs.json")), Some(0));
    }
}
