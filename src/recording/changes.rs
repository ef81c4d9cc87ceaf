//! Version 2 of a recording's line: a sample as its changes from an earlier one. Users keep these, so change nothing.
//!
//! A sample is the JSON text of version 1. It is cut into pieces, about one for each group, topic and read, and the
//! numbers are taken out of each. Most pieces are then the same as before, and most numbers rest or go on at their pace.
//! Three streams of LEB128 numbers tell the rest, each deflated and in Base64:
//!
//! - `pieces` has for each piece its place in the earlier sample, counted from just after the last one that was found
//!   there. A new piece has `NEW`, its length and its bytes.
//! - `moving` has, for each number that changed last time, how far it is from the same change again.
//! - `resting` has the change of each other number. In a new piece that is the number itself.

use std::collections::HashMap;
use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use flate2::{Compression, Crc};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::format::RECORDING;
use super::lines::LONGEST;

pub const VERSION: u64 = 2;

/// It stands in a piece for a number. JSON has no such byte.
const NUMBER: u8 = 1;
const NEW: i64 = i32::MIN as i64;
const MOST_DIGITS: usize = 18;

#[derive(Serialize, Deserialize)]
pub struct Changes {
    format: String,
    version: u64,
    /// It is there for people who look for a place in the file.
    taken_at: Timestamp,
    /// The CRC-32 of the earlier sample's text, which need not be on the line before: runs may share a file.
    pub since: u32,
    crc: u32,
    pieces: String,
    moving: String,
    resting: String,
}

/// A sample, with what is needed to tell the next by its changes.
pub struct Base {
    pub crc: u32,
    pub text: Vec<u8>,
    /// How each of its numbers changed. It is empty for a sample that was written whole.
    steps: Vec<i64>,
}

struct Piece {
    shape: Vec<u8>,
    /// Each number comes with its last change.
    numbers: Vec<(i64, i64)>,
}

impl Base {
    pub fn whole(text: Vec<u8>) -> Self {
        let mut crc = Crc::new();
        crc.update(&text);
        Self { crc: crc.sum(), text, steps: Vec::new() }
    }

    /// A piece starts at each comma of the two outer levels.
    fn pieces(&self) -> Vec<Piece> {
        let new = || Piece { shape: Vec::new(), numbers: Vec::new() };
        let (mut pieces, mut piece, mut steps) = (Vec::new(), new(), self.steps.iter().copied());
        let (mut rest, mut depth) = (&self.text[..], 0_usize);
        while let Some(&first) = rest.first() {
            let length = match first {
                b'"' => string_length(rest),
                b'0'..=b'9' => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
                _ => 1,
            };
            let token;
            (token, rest) = rest.split_at(length);
            match first {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' if depth <= 2 => pieces.push(std::mem::replace(&mut piece, new())),
                // Digits that would not be written back alike stay text.
                b'0'..=b'9' if length == 1 || (first != b'0' && length <= MOST_DIGITS) => {
                    let number = token.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
                    piece.numbers.push((number, steps.next().unwrap_or(0)));
                    piece.shape.push(NUMBER);
                    continue;
                }
                _ => {}
            }
            piece.shape.extend_from_slice(token);
        }
        pieces.push(piece);
        pieces
    }

    /// Gives the changes that lead to `text`, and the base for the sample after it.
    pub fn changes_to(&self, text: Vec<u8>, taken_at: Timestamp) -> std::io::Result<(Changes, Self)> {
        let (before, mut next) = (self.pieces(), Self::whole(text));
        let places: HashMap<_, _> = before.iter().enumerate().map(|(place, it)| (&it.shape, place)).collect();
        let ([mut pieces, mut moving, mut resting], mut expected) = (<[Vec<u8>; 3]>::default(), 0);
        for Piece { shape, numbers } in next.pieces() {
            let is_expected = before.get(expected).is_some_and(|it| it.shape == shape);
            let place = if is_expected { Some(expected) } else { places.get(&shape).copied() };
            leb128::write::signed(&mut pieces, place.map_or(NEW, |place| place as i64 - expected as i64))?;
            match place {
                Some(place) => expected = place + 1,
                None => leb128::write::unsigned(&mut pieces, shape.len() as u64).map(|_| pieces.extend(shape))?,
            }
            for (index, (number, _)) in numbers.into_iter().enumerate() {
                let known = place.map(|place| before[place].numbers[index]);
                let (last, step) = known.unwrap_or_default();
                leb128::write::signed(if step == 0 { &mut resting } else { &mut moving }, number - last - step)?;
                next.steps.push(if known.is_some() { number - last } else { 0 });
            }
        }
        let (format, since, crc) = (RECORDING.to_owned(), self.crc, next.crc);
        let (pieces, moving, resting) = (pack(&pieces)?, pack(&moving)?, pack(&resting)?);
        Ok((Changes { format, version: VERSION, taken_at, since, crc, pieces, moving, resting }, next))
    }

    /// It gives `None` if the changes are damaged.
    pub fn apply(&self, changes: &Changes) -> Option<Self> {
        let streams = [unpack(&changes.pieces)?, unpack(&changes.moving)?, unpack(&changes.resting)?];
        let [mut pieces, mut moving, mut resting] = streams.each_ref().map(Vec::as_slice);
        let (before, mut text, mut steps, mut expected) = (self.pieces(), Vec::new(), Vec::new(), 0_usize);
        while !pieces.is_empty() {
            let (shape, mut known) = match leb128::read::signed(&mut pieces).ok()? {
                NEW => {
                    let length = usize::try_from(leb128::read::unsigned(&mut pieces).ok()?).ok()?;
                    (pieces.split_off(..length)?, [].iter())
                }
                jump => {
                    let place = expected.checked_add_signed(jump.try_into().ok()?)?;
                    let piece = before.get(place)?;
                    expected = place + 1;
                    (&piece.shape[..], piece.numbers.iter())
                }
            };
            for &byte in shape {
                if byte != NUMBER {
                    text.push(byte);
                    continue;
                }
                let known = known.next();
                let (last, step) = known.copied().unwrap_or_default();
                let change =
                    leb128::read::signed(if step == 0 { &mut resting } else { &mut moving }).ok()?.checked_add(step)?;
                text.extend_from_slice(itoa::Buffer::new().format(last.checked_add(change)?).as_bytes());
                steps.push(if known.is_some() { change } else { 0 });
            }
            if text.len() as u64 > LONGEST {
                return None;
            }
        }
        Some(Self { steps, ..Self::whole(text) }).filter(|next| next.crc == changes.crc)
    }
}

/// The length includes both quotes.
fn string_length(text: &[u8]) -> usize {
    let mut length = 1;
    while let Some(&byte) = text.get(length).filter(|byte| **byte != b'"') {
        length += if byte == b'\\' { 2 } else { 1 };
    }
    text.len().min(length + 1)
}

fn pack(bytes: &[u8]) -> std::io::Result<String> {
    let mut deflater = flate2::write::DeflateEncoder::new(Vec::new(), Compression::default());
    deflater.write_all(bytes)?;
    Ok(BASE64_STANDARD_NO_PAD.encode(deflater.finish()?))
}

fn unpack(text: &str) -> Option<Vec<u8>> {
    let (packed, mut bytes) = (BASE64_STANDARD_NO_PAD.decode(text).ok()?, Vec::new());
    flate2::read::DeflateDecoder::new(&packed[..]).take(LONGEST).read_to_end(&mut bytes).ok().map(|_| bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_comes_back_exactly(texts in prop::collection::vec(r#"(\[|\]|,|,|"|\\|a|-|\.|0|[0-9]{1,3}|9{17,20}){0,30}"#, 2..6)) {
            let (mut writer, mut reader) = (Base::whole(texts[0].clone().into()), Base::whole(texts[0].clone().into()));
            for text in &texts[1..] {
                let changes;
                (changes, writer) = writer.changes_to(text.clone().into(), Timestamp::UNIX_EPOCH).unwrap();
                reader = reader.apply(&changes).unwrap();
                prop_assert_eq!(&reader.text, text.as_bytes());
            }
        }

        #[test]
        fn damaged_streams_give_nothing(streams in prop::array::uniform3(prop::collection::vec(prop_oneof![Just(0), any::<u8>()], 1..20))) {
            let base = Base::whole(br#"{"a":[[1,20],[2,30]],"b":7}"#.to_vec());
            let (sound, _) = base.changes_to(br#"{"a":[[1,25],[2,31]],"c":7}"#.to_vec(), Timestamp::UNIX_EPOCH).unwrap();
            let [pieces, moving, resting] = streams.map(|bytes| pack(&bytes).unwrap());
            let damaged = Changes { pieces, moving, resting, ..sound };
            prop_assert!(base.apply(&damaged).is_none());
        }
    }
}
