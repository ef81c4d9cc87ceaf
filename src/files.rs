//! Small files that people hand us, however their editor saved them.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const MEGABYTE: u64 = 1 << 20;

/// Enough of a file to tell what kind it is.
const HEAD: u64 = MEGABYTE;
const TEMPORARY_PREFIX: &str = ".laglens-unsaved-";

/// `what` names the kind of file in errors. A pipe or a device is read up to the limit too.
pub fn read(path: &Path, what: &str, limit: u64) -> Result<Vec<u8>> {
    read_if(path, what, limit, |_| Ok(()))
}

/// Shows `check` the start of a large file first, so that a wrong one is refused before it fills memory.
pub fn read_if(path: &Path, what: &str, limit: u64, check: impl FnOnce(&[u8]) -> Result<()>) -> Result<Vec<u8>> {
    let unreadable =
        |cause| anyhow!("cannot read the {what} {}: {cause}. Check the path and its permissions.", path.display());
    let (mut file, mut bytes) = (File::open(path).map_err(unreadable)?.take(limit + 1), Vec::new());
    if file.by_ref().take(HEAD).read_to_end(&mut bytes).map_err(unreadable)? as u64 == HEAD {
        check(&bytes).with_context(|| path.display().to_string())?;
        file.read_to_end(&mut bytes).map_err(unreadable)?;
    }
    ensure!(
        bytes.len() as u64 <= limit,
        "{} is larger than {} MB, the limit for a {what}. Check that it is the right file.",
        path.display(),
        limit / MEGABYTE
    );
    Ok(bytes)
}

pub fn read_text(path: &Path, what: &str, limit: u64) -> Result<String> {
    text_of(&read(path, what, limit)?, path, what)
}

pub fn text_of(bytes: &[u8], path: &Path, what: &str) -> Result<String> {
    decode(bytes).with_context(|| {
        format!(
            "{} is not text, so it is no {what}. Check that it is the right file, and save it as UTF-8.",
            path.display()
        )
    })
}

/// Whether these bytes, in any encoding that we read, hold this ASCII text.
pub fn mentions(bytes: &[u8], text: &str) -> bool {
    decode(bytes).is_some_and(|all| all.contains(text))
}

/// Turns UTF-16 into UTF-8, and drops a byte order mark. All text that laglens reads from files goes through here.
pub fn as_utf8(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// It gives `None` for binary data. Lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let mut text = Vec::new();
    as_utf8(bytes).read_to_end(&mut text).ok()?;
    // Java defines its properties files as Latin-1. Libraries that guess an encoding garble passwords in them.
    let text = String::from_utf8(text).unwrap_or_else(|error| latin1(error.as_bytes()));
    // Files that were joined have a mark at the start of each part.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    (!text.contains('\0')).then(|| text.to_owned())
}

pub fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// Returns whether the file is locked now, which it cannot be on a file system without locks.
pub fn lock(file: &File, patience: Duration) -> io::Result<bool> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(_)) => return Ok(false),
            Err(TryLockError::WouldBlock) if started.elapsed() < patience => {
                std::thread::sleep(Duration::from_millis(5))
            }
            Err(TryLockError::WouldBlock) => return Err(io::ErrorKind::WouldBlock.into()),
        }
    }
}

/// Removes the copies that a kill left while `replace` wrote them. No other `replace` may be under
/// way in the folder.
pub fn remove_leftovers(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

/// Readers see the old content or the new, also after a crash.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::with_prefix_in(TEMPORARY_PREFIX, path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(content)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let wide = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        let saved = [
            b"a=\xe4\nb\n".to_vec(),
            "\u{feff}a=ä\r\nb\r\n".into(),
            "a=ä\rb\r".into(),
            wide("\u{feff}a=ä\r\nb\r\n", u16::to_le_bytes),
            wide("\u{feff}a=ä\nb\n", u16::to_be_bytes),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes).as_deref(), Some("a=ä\nb\n"));
        }
        assert_eq!(decode(b"\xfe\xed\xfe\xed\0\0\0\x02"), None);
    }
}
