//! The settings of all sources together. A later one wins.

use anyhow::Result;

use super::{jaas, keys};
use crate::config::Property;

#[derive(Default)]
pub struct Pool(Vec<Property>);

impl Pool {
    pub fn layer(&mut self, properties: impl IntoIterator<Item = Property>) -> Result<()> {
        for mut property in properties {
            if !keys::is_used(&property.key) {
                keys::check_unused(&property)?;
                continue;
            }
            if property.value.contains('\0') {
                return Err(property.error("holds a NUL character. Remove it."));
            }
            property.key = keys::canonical(&property.key).to_owned();
            // Taken apart at once, so that a later sasl.password wins over the one in it.
            if property.key == "sasl.jaas.config" && !property.value.is_empty() {
                self.0.extend(jaas::properties(&property)?);
            } else {
                self.0.push(property);
            }
        }
        Ok(())
    }

    /// Also one that is set to nothing.
    pub fn get_even_empty(&self, key: &str) -> Option<&Property> {
        self.0.iter().rfind(|property| property.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Property> {
        self.latest(&[key])
    }

    /// Of several ways to say one thing, that which was set last.
    pub fn latest(&self, keys: &[&str]) -> Option<&Property> {
        let mut cleared = Vec::new();
        self.0.iter().rev().filter(|property| keys.contains(&property.key.as_str())).find(|property| {
            if property.value.is_empty() {
                cleared.push(&property.key);
            }
            !cleared.contains(&&property.key)
        })
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.get(key).map(|property| property.value.as_str())
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.value(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
