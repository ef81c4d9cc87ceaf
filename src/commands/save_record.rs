//! Keeps the records that findings suspect, so that a skip loses nothing for good.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::session::Session;
use crate::analysis::Report;
use crate::snapshot::{Fault, FaultKind, Problem, TopicPartition, WholeRecord};
use crate::words::printable;

/// Each record gets a folder of its own. What could not be saved becomes a problem of the report.
pub fn save_suspects(folder: &Path, session: &mut Session, report: &mut Report) {
    let (mut notes, mut problems) = (Vec::new(), Vec::new());
    for group in &mut report.groups {
        for suspect in group.findings.iter_mut().flat_map(|finding| &mut finding.suspects) {
            let ((topic, partition), offset) = (&suspect.partition, suspect.record.offset);
            let path = folder.join(folder_name(&suspect.partition, offset));
            let saved = session.whole_record(&suspect.partition, offset).and_then(|record| {
                save(&path, &record).map_err(|cause| {
                    let why = format!("cannot save the record in {}: {cause}. Choose another folder.", path.display());
                    Fault::new(FaultKind::File, why)
                })
            });
            match saved {
                Ok(()) => {
                    let shown = printable(&path.to_string_lossy()).into_owned();
                    notes.push(format!("the record at offset {offset} of {topic}/{partition} is saved in {shown}"));
                    suspect.saved_in = Some(path);
                }
                Err(fault) => problems.push(Problem::of_row(&group.name, topic.clone(), *partition, fault)),
            }
        }
    }
    if notes.is_empty() && problems.is_empty() {
        notes.push("no finding suspects a record, so none was saved.".to_owned());
    }
    report.add_notes(notes);
    report.problems.extend(problems);
}

/// Kafka allows only harmless characters in a topic's name, but a broker can send any.
fn folder_name((topic, partition): &TopicPartition, offset: i64) -> PathBuf {
    let topic = topic.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
    format!("{topic:.200}-{partition}-{offset}").into()
}

/// A key or a value that is null gets no file, so that it differs from one that is empty.
fn save(folder: &Path, record: &WholeRecord) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut files = vec![("key".to_owned(), record.key.as_ref()), ("value".to_owned(), record.value.as_ref())];
    for (number, (name, value)) in (1..).zip(&record.headers) {
        files.extend([
            (format!("header-{number}.name"), Some(name)),
            (format!("header-{number}.value"), value.as_ref()),
        ]);
    }
    files.into_iter().try_for_each(|(name, bytes)| bytes.map_or(Ok(()), |bytes| write_new(&folder.join(name), bytes)))
}

/// It never overwrites, since a record of another cluster may have had the same place.
fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // The file gets its name only once it is whole, so that a failure leaves nothing in the way of the next try.
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all())?;
    match file.persist_noclobber(path).map_err(|failure| failure.error) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists && std::fs::read(path)? == bytes => Ok(()),
        outcome => outcome.map(drop),
    }
}
