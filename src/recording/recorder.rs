//! Appends samples to a recording.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::changes::Base;
use super::{Mark, encode, format, lines, past};
use crate::analysis::Observations;
use crate::files;

/// How every line that we write begins.
const OPENING: &[u8] = br#"{"format":"laglens-recording""#;

/// Smaller samples are written whole, so that the recording of one incident stays easy to read.
pub const WORTH_CHANGES: usize = 8 * 1024;
/// So many lines at most are lost with one that is damaged.
const MOST_CHANGES: usize = 120;

pub struct Recorder {
    file: File,
    path: PathBuf,
    is_always_whole: bool,
    /// The sample that was written last, and how many lines of changes lead up to it.
    last: Option<(Base, usize)>,
}

impl Recorder {
    /// Refuses a file that holds anything but a recording.
    pub fn open(path: &Path, is_always_whole: bool) -> Result<Self> {
        let file =
            OpenOptions::new().read(true).append(true).create(true).open(path).map_err(|it| failure(path, it))?;
        let cannot = || format!("cannot add to {}", path.display());
        let first = match file.metadata()?.is_file() {
            true => lines::next(&mut BufReader::new(&file), &mut 0).with_context(cannot)?,
            false => Vec::new(),
        };
        format::check_header(&first, format::RECORDING).with_context(cannot)?;
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&first).is_ok();
        ensure!(
            is_json || first.trim_ascii().is_empty() || (is_cut(&first) && !first.ends_with(b"\n")),
            "{}: it is not a recording as --record writes it. Name a new file.",
            cannot()
        );
        Ok(Self { file, path: path.to_owned(), is_always_whole, last: None })
    }

    /// Appends the latest sample. It waits for another run's append no longer than `patience`.
    pub fn append(&mut self, observed: &Observations, mark: Mark, patience: Duration) -> Result<()> {
        let line =
            format::Line { past: past::encode(observed), ..encode::line(observed.latest(), &observed.probes, mark) };
        let text = serde_json::to_vec(&line)?;
        let is_worth_it =
            |(base, count): &(Base, usize)| *count < MOST_CHANGES && base.text.len().min(text.len()) >= WORTH_CHANGES;
        let (mut line, next) = match self.last.take().filter(is_worth_it) {
            Some((base, count)) => {
                let (changes, next) = base.changes_to(text, line.taken_at)?;
                (serde_json::to_vec(&changes)?, (next, count + 1))
            }
            None => (text.clone(), (Base::whole(text), 0)),
        };
        line.push(b'\n');
        // Runs may overlap. Where the file system has no locks, an append is still one write.
        files::lock(&self.file, patience).map_err(|_| {
            anyhow!(
                "a sample was not recorded, since another run holds the lock on {}. Check for one that hangs.",
                self.path.display()
            )
        })?;
        let written = self.mend_tail().and_then(|()| self.file.write_all(&line));
        let _ = self.file.unlock();
        written.map_err(|it| failure(&self.path, it))?;
        self.last = if self.is_always_whole { None } else { Some(next) };
        Ok(())
    }

    /// Removes a line that a kill cut off, which would otherwise spoil the next one too.
    fn mend_tail(&mut self) -> io::Result<()> {
        let (mut start, mut tail) = (self.file.metadata()?.len(), Vec::new());
        while start > 0 && !tail.contains(&b'\n') {
            let mut block = vec![0; start.min(1 + 2 * tail.len() as u64) as usize];
            start -= block.len() as u64;
            self.file.read_exact_at(&mut block, start)?;
            tail = [block, tail].concat();
        }
        let whole = tail.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        match &tail[whole..] {
            [] => Ok(()),
            last if is_cut(last) => self.file.set_len(start + whole as u64),
            _ => self.file.write_all(b"\n"),
        }
    }
}

/// Whether it is the start of a line of ours. After a crash, zeros may follow it.
pub fn is_cut(line: &[u8]) -> bool {
    let line = line[..line.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)].trim_ascii();
    (line.starts_with(OPENING) || (!line.is_empty() && OPENING.starts_with(line)))
        && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err_and(|error| error.is_eof())
}

fn failure(path: &Path, cause: io::Error) -> anyhow::Error {
    anyhow!(
        "cannot write the recording {}: {cause}. Check the folder, its permissions and the free space.",
        path.display()
    )
}
