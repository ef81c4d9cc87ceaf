//! Kafka's configuration providers: `${env:NAME}`, `${file:PATH:KEY}` and `${dir:PATH:FILE}`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::inputs::{SETTINGS_LIMIT, variable};
use super::property::Property;
use super::{client, properties};
use crate::files;

/// Each reference may read a file, so their number is limited, and that of providers too.
const MOST_REFERENCES: usize = 50;

/// Reads a properties file, and fills in its references.
pub fn load(path: &Path) -> Result<Vec<Property>> {
    expand(properties::read(path)?)
}

/// As in Kafka, only the providers that the file itself declares are looked for.
pub fn expand(mut all: Vec<Property>) -> Result<Vec<Property>> {
    let value_of = |key: &str| all.iter().rfind(|property| property.key == key).map(|property| property.value.clone());
    let declared = value_of("config.providers").unwrap_or_default();
    let class_of = |name: &str| Some((format!("${{{name}:"), value_of(&format!("config.providers.{name}.class"))?));
    let too_many = "the settings have over 50 providers or references to them. Check that it is the right file.";
    ensure!(declared.split(',').count() <= MOST_REFERENCES, too_many);
    let providers: Vec<_> = declared.split(',').map(str::trim).filter_map(class_of).collect();
    let mut references = 0;

    for property in all.iter_mut().filter(|property| client::is_used(&property.key)) {
        for (opening, class) in &providers {
            let (mut done, mut rest) = (String::new(), property.value.as_str());
            while let Some((before, inside)) = rest.split_once(opening)
                && let Some((reference, after)) = inside.split_once('}')
            {
                references += 1;
                ensure!(references <= MOST_REFERENCES, too_many);
                done = done + before + &look_up(class, reference).with_context(|| property.origin.clone())?;
                rest = after;
            }
            property.value = done + rest;
        }
    }
    Ok(all)
}

fn look_up(class: &str, reference: &str) -> Result<String> {
    let (path, key) = reference.rsplit_once(':').unwrap_or(("", reference));
    match class.rsplit('.').next() {
        Some("EnvVarConfigProvider") => from_variable(key),
        Some("DirectoryConfigProvider") => from_file(&Path::new(path).join(key)),
        Some("FileConfigProvider") => {
            let found = properties::read(Path::new(path))?.into_iter().rfind(|property| property.key == key);
            found.map(|property| property.value).with_context(|| format!("{path} has no key {key}. Add it there."))
        }
        _ => bail!(
            "the provider {class} is Java code, which laglens cannot run. Pass the value through the environment or a file."
        ),
    }
}

pub fn from_variable(name: &str) -> Result<String> {
    variable(name).with_context(|| format!("the environment variable {name} is not set. Export it."))
}

pub fn from_file(path: &Path) -> Result<String> {
    Ok(files::read_text(path, "secret file", SETTINGS_LIMIT)?.trim().to_owned())
}
