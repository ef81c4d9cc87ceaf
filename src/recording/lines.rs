//! The lines of a recording.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};

use super::format;
use crate::files::MEGABYTE;

/// A sample of half a million partitions takes about 10 MB.
pub const LONGEST: u64 = 256 * MEGABYTE;

/// The next line that is not blank, with its line end. It is empty at the end of the file.
/// `number` counts every line.
pub fn next(file: &mut impl BufRead, number: &mut usize) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        *number += 1;
        if file.take(MEGABYTE).read_until(b'\n', &mut line)? == 0 {
            return Ok(line);
        }
    }
    if line.len() as u64 == MEGABYTE && !line.ends_with(b"\n") {
        format::check_head(&line, format::RECORDING)?;
        file.take(LONGEST - MEGABYTE).read_until(b'\n', &mut line)?;
    }
    ensure!(
        (line.len() as u64) < LONGEST,
        "it is longer than 256 MB, the limit for a sample. Check that it is the right file."
    );
    Ok(line)
}
