//! Seeded damage to each parser's samples, and values that must come through a parser unchanged.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const PIECES: [&str; 20] = [
    "\\", "\"", "'", "\n", "\r", ",", ";", "=", ":", " ", "\\u", "\\0", "/*", "-", "%", "[", "é", "\u{1b}", "\u{feff}",
    "\0",
];
const NUMBERS: [&str; 6] = ["0", "1", "255", "2147483647", "9223372036854775807", "18446744073709551615"];

fn samples(parser: &str) -> Vec<PathBuf> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let files = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let stored = files(fixtures.clone())
        .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with(&format!("{parser}-v")));
    let mut all: Vec<_> = stored.chain(files(fixtures.join("parsers").join(parser))).collect();
    all.sort();
    all
}

fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..bytes.len().max(1));
    let end = (at + random.usize(1..20)).min(bytes.len());
    let digits = bytes[at..].iter().position(u8::is_ascii_digit).map(|first| {
        at + first..at + first + bytes[at + first..].iter().take_while(|byte| byte.is_ascii_digit()).count()
    });
    match (random.u8(..10), digits) {
        (0..4, Some(digits)) => drop(bytes.splice(digits, random.choice(NUMBERS).unwrap().bytes())),
        (4, _) => bytes.truncate(at),
        (5, _) => drop(bytes.drain(at..end)),
        (6, _) => drop(bytes.splice(at..at, bytes[at..end].repeat(random.usize(1..60)))),
        (7, _) if at < end => bytes[at] = random.u8(..),
        _ => drop(bytes.splice(at..at, random.choice(PIECES).unwrap().bytes())),
    }
}

#[test]
fn each_parser_takes_its_samples_and_survives_damage_to_them() {
    for (name, parse) in PARSERS {
        let samples: Vec<_> = samples(name).iter().map(|path| std::fs::read(path).unwrap()).collect();
        assert!(!samples.is_empty() && samples.iter().all(|sample| parse(sample)), "{name} refuses a sample");
        let mut random = Rng::with_seed(12);
        let outcomes = (0..1000).map(|_| {
            let mut bytes = random.choice(&samples).unwrap().clone();
            (0..random.u8(1..3)).for_each(|_| damage(&mut bytes, &mut random));
            parse(&bytes)
        });
        // A parser that refused everything, or nothing, would survive too.
        let accepted = outcomes.filter(|accepted| *accepted).count();
        assert!((20..980).contains(&accepted), "{name} accepted {accepted} of 1000");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_property_reads_back(value in r"\S(?s:.{0,30})\S", plain in any::<u32>()) {
        let escape = |(index, c): (usize, char)| match c.is_alphanumeric() && plain >> index & 1 == 1 {
            true => c.to_string(),
            false => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        };
        let text = format!("key = {}", value.chars().enumerate().map(escape).collect::<Vec<_>>().join("\\\n  "));
        prop_assert_eq!(properties::parse(&text, "file").unwrap().remove(0).value, value);
    }

    #[test]
    fn a_jaas_password_reads_back(password in "(?s:.{0,30})") {
        let escape = |c: char| if c.is_ascii_punctuation() || c.is_control() { format!("\\{:03o}", u32::from(c)) } else { c.to_string() };
        let text = format!("Module required password=\"{}\";", password.chars().map(escape).collect::<String>());
        let login = jaas::login(&Property::new(jaas::MODULE, &text, "file")).unwrap();
        prop_assert_eq!(&login.properties[1].value, &password);
    }

    #[test]
    fn a_row_of_offsets_reads_back(group in r#"[a-z][ -~]{0,20}[a-z]"#, topic in "[a-z0-9._-]{1,20}", partition in 0..i32::MAX, offset in 0..i64::MAX) {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record([&group, &topic, &partition.to_string(), &offset.to_string()]).unwrap();
        let listed = import::parse(&String::from_utf8(writer.into_inner().unwrap()).unwrap()).unwrap();
        prop_assert_eq!(listed, [((Some(group.into()), topic.into(), partition), offset)].into());
    }

    #[test]
    fn an_address_reads_back(host in "[a-z0-9][a-z0-9.-]{0,30}", ip in any::<std::net::Ipv6Addr>(), port in 1..=u16::MAX) {
        let addresses = [format!("{host}:{port}"), format!("[{ip}]:{port}")];
        prop_assert_eq!(address::parse_list(&addresses.join(", ")).unwrap().list, addresses);
    }
}
