//! `sasl.jaas.config`: one login module, its flag, and options.

use std::iter::Peekable;
use std::str::Chars;

use anyhow::Result;

use crate::config::Property;

/// The key under which the login module's name is kept.
pub const MODULE: &str = "sasl.jaas.config";

/// Those that start with `oauth.` are Strimzi's.
const OPTIONS: &[(&str, &str)] = &[
    ("username", "sasl.username"),
    ("password", "sasl.password"),
    ("clientId", "sasl.oauthbearer.client.id"),
    ("clientSecret", "sasl.oauthbearer.client.secret"),
    ("scope", "sasl.oauthbearer.scope"),
    ("ssl.truststore.location", "https.ca.location"),
    ("ssl.truststore.password", "https.ca.password"),
    ("ssl.truststore.certificates", "https.ca.pem"),
    ("oauth.client.id", "sasl.oauthbearer.client.id"),
    ("oauth.client.secret", "sasl.oauthbearer.client.secret"),
    ("oauth.scope", "sasl.oauthbearer.scope"),
    ("oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"),
    ("oauth.ssl.truststore.location", "https.ca.location"),
    ("oauth.ssl.truststore.password", "https.ca.password"),
    ("principal", "sasl.kerberos.principal"),
    ("keyTab", "sasl.kerberos.keytab"),
    ("serviceName", "sasl.kerberos.service.name"),
];

#[derive(PartialEq)]
enum Token {
    Text(String),
    Equals,
    End,
}

/// The same settings in librdkafka's keys.
pub fn properties(config: &Property) -> Result<Vec<Property>> {
    let malformed = || {
        config.error("is not in the form: LoginModule required username=\"NAME\" password=\"SECRET\"; Check its quotes, and that each line but the last ends in a backslash.")
    };
    let tokens = tokens(&config.value).ok_or_else(malformed)?;
    let [Token::Text(module), Token::Text(flag), rest @ ..] = &tokens[..] else { return Err(malformed()) };
    if !["required", "requisite", "sufficient", "optional"].contains(&flag.to_lowercase().as_str()) {
        return Err(malformed());
    }
    // Quoted values keep their outer spaces.
    let property =
        |key: &str, value: &str| Property { value: value.to_owned(), ..Property::new(key, "", &config.origin) };
    let mut properties = vec![property(MODULE, module.rsplit('.').next().unwrap_or_default())];
    let mut extensions = Vec::new();
    for option in rest.strip_suffix(&[Token::End]).unwrap_or(rest).chunks(3) {
        let [Token::Text(name), Token::Equals, Token::Text(value)] = option else { return Err(malformed()) };
        if let Some((_, key)) = OPTIONS.iter().find(|(option, _)| option == name) {
            properties.push(property(key, value));
        } else if let Some(name) = name.strip_prefix("extension_") {
            extensions.push(format!("{name}={value}"));
        } else if name == "unsecuredLoginStringClaim_sub" {
            properties.push(property("enable.sasl.oauthbearer.unsecure.jwt", "true"));
            properties.push(property("sasl.oauthbearer.config", &format!("principal={value}")));
        } else if (name.starts_with("ssl.") || name.starts_with("oauth."))
            && !name.ends_with(".type")
            && name != "ssl.protocol"
        {
            return Err(config.error(format_args!(
                "has the option {name}, which laglens cannot honour. Check its spelling, or use --token-command."
            )));
        } else if name == "tokenauth" && value == "true" {
            return Err(config.error("asks for a delegation token, which librdkafka lacks. Use a user's own password."));
        }
    }
    if !extensions.is_empty() {
        properties.push(property("sasl.oauthbearer.extensions", &extensions.join(",")));
    }
    Ok(properties)
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '=' => tokens.push(Token::Equals),
            ';' => tokens.push(Token::End),
            '"' | '\'' => tokens.push(Token::Text(quoted(&mut chars, c)?)),
            '/' if chars.next_if_eq(&'/').is_some() => while chars.next_if(|c| *c != '\n').is_some() {},
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.next()? != '*' || chars.next_if_eq(&'/').is_none() {}
            }
            _ if c.is_whitespace() => {}
            _ => {
                let rest = std::iter::from_fn(|| chars.next_if(|c| !c.is_whitespace() && !"=;\"'".contains(*c)));
                tokens.push(Token::Text([c].into_iter().chain(rest).collect()));
            }
        }
    }
    Some(tokens)
}

fn quoted(chars: &mut Peekable<Chars>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        text.push(match chars.next()? {
            c if c == quote => return Some(text),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            c => c,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<String>> {
        let found = properties(&Property::new(MODULE, text, "f"))?;
        Ok(found.into_iter().map(|property| property.value).collect())
    }

    #[test]
    fn quotes_escapes_and_comments_are_read_as_java_does() {
        for text in [
            r#"a.b.PlainLoginModule required username="al" password="p \"=;/\\ ";"#,
            r#"PlainLoginModule REQUIRED /* x */ username = al password='p "=;/\\ ' ; // y"#,
        ] {
            assert_eq!(parse(text).unwrap(), ["PlainLoginModule", "al", r#"p "=;/\ "#]);
        }
    }

    #[test]
    fn a_malformed_one_is_refused_unquoted() {
        for text in ["hunter2", "M required password=\"hunter2", "M password=hunter2;", "M required hunter2;"] {
            assert!(!parse(text).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
