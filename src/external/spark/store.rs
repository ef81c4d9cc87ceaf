//! Where a checkpoint's files are kept. A store is only listed and read.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;

use crate::files::{self, MEGABYTE};

/// Room for some 200,000 partitions.
pub const LARGEST_FILE: u64 = 4 * MEGABYTE;
/// Spark keeps 100 batches by default.
const MOST_FILES: usize = 200_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    /// A folder of an object store has none.
    pub written_at: Option<Timestamp>,
    pub size: u64,
}

/// Paths are relative to the checkpoint. What does not exist is no error, since Spark deletes files as it goes.
pub trait Store: Send + Sync {
    fn list(&self, folder: &str, deadline: Instant) -> Result<Vec<Entry>>;

    fn read(&self, path: &str, deadline: Instant) -> Result<Option<Vec<u8>>>;
}

pub fn check_count(entries: &[Entry], folder: impl std::fmt::Display) -> Result<()> {
    ensure!(entries.len() <= MOST_FILES, "{folder} has over {MOST_FILES} files. Check that it is the right folder.");
    Ok(())
}

/// A call to a file system cannot be given a deadline, so `SparkJob` makes these calls on a thread of their own.
pub struct Folder(pub PathBuf);

impl Store for Folder {
    fn list(&self, folder: &str, _: Instant) -> Result<Vec<Entry>> {
        let folder = self.0.join(folder);
        let unreadable = |cause| anyhow!("cannot read {}: {cause}. Check its permissions.", folder.display());
        let found = match std::fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            found => found.map_err(unreadable)?,
        };
        let mut entries = Vec::new();
        for path in found.map(|entry| Ok(entry?.path())) {
            let path = path.map_err(unreadable)?;
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // Checksums and files that are still being written are hidden.
            if name.starts_with('.') {
                continue;
            }
            let metadata = match path.metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                metadata => metadata.map_err(unreadable)?,
            };
            // Recordings keep milliseconds, so this does too.
            let time = metadata.modified().ok().and_then(|time| Timestamp::try_from(time).ok());
            let written_at = time.and_then(|time| Timestamp::from_millisecond(time.as_millisecond()).ok());
            entries.push(Entry { name, written_at, size: metadata.len() });
            check_count(&entries, folder.display())?;
        }
        Ok(entries)
    }

    fn read(&self, path: &str, _: Instant) -> Result<Option<Vec<u8>>> {
        let path = self.0.join(path);
        match files::read(&path, "file of a checkpoint", LARGEST_FILE) {
            Err(_) if path.try_exists().is_ok_and(|exists| !exists) => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}
