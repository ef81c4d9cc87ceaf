//! The settings of all sources together. A later one wins.

use anyhow::{Result, anyhow};

use super::{jaas, keys};
use crate::config::property::Property;

/// Java prefers these keys to the same options in `sasl.jaas.config`, in whichever order a file has them.
const ABOVE_JAAS: [&str; 3] =
    ["sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret", "sasl.oauthbearer.scope"];

#[derive(Default)]
pub struct Pool {
    /// One for each key, in the order in which they were last set.
    properties: Vec<Property>,
    /// Why the login that the settings ask for cannot be done. A token command replaces that login.
    login_refusal: Option<String>,
}

impl Pool {
    /// Adds the settings of one source.
    pub fn layer(&mut self, mut properties: Vec<Property>) -> Result<()> {
        properties.sort_by_key(|property| ABOVE_JAAS.contains(&keys::canonical(&property.key)));
        for mut property in properties {
            if !keys::is_used(&property.key) {
                let refusal = keys::check_unused(&property)?;
                self.login_refusal = self.login_refusal.take().or(refusal);
                continue;
            }
            property.key = keys::canonical(&property.key).to_owned();
            // Taken apart at once, so that a later sasl.password wins over the one in it.
            if property.key == jaas::MODULE && !property.value.is_empty() {
                let login = jaas::login(&property)?;
                self.login_refusal = self.login_refusal.take().or(login.refusal);
                login.properties.into_iter().try_for_each(|property| self.set(property))?;
            } else {
                self.set(property)?;
            }
        }
        Ok(())
    }

    fn set(&mut self, property: Property) -> Result<()> {
        if property.value.contains('\0') {
            return Err(property.error("holds a NUL character. Remove it."));
        }
        self.properties.retain(|earlier| earlier.key != property.key);
        self.properties.push(property);
        Ok(())
    }

    pub fn check_login(&self) -> Result<()> {
        self.login_refusal.as_ref().map_or(Ok(()), |refusal| Err(anyhow!("{refusal}")))
    }

    pub fn wants_password(&self) -> bool {
        self.value("sasl.mechanism").map(str::to_uppercase).is_some_and(|it| it == "PLAIN" || it.starts_with("SCRAM"))
    }

    /// Also one that is set to nothing.
    pub fn get_even_empty(&self, key: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Property> {
        self.latest(&[key])
    }

    /// Of several ways to say one thing, that which was set last.
    pub fn latest(&self, keys: &[&str]) -> Option<&Property> {
        self.properties.iter().rfind(|property| keys.contains(&property.key.as_str()) && !property.value.is_empty())
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.get(key).map(|property| property.value.as_str())
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.value(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
