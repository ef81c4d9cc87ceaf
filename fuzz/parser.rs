//! Fuzzes the parser that the environment variable `PARSER` names.
#![no_main]

use std::sync::LazyLock;

use laglens::fuzzing::{PARSERS, Parser};

static CHOSEN: LazyLock<Parser> = LazyLock::new(|| {
    let name = std::env::var("PARSER").unwrap_or_default();
    let found = PARSERS.iter().find(|(known, _)| *known == name);
    found.unwrap_or_else(|| panic!("set PARSER to one of {:?}", PARSERS.map(|(name, _)| name))).1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    CHOSEN(bytes);
});
