//! `sasl.jaas.config`: one login module, its flag, and options.

use std::iter::Peekable;
use std::str::Chars;

use anyhow::Result;

use super::keys::is_among;
use crate::config::property::Property;
use crate::words::excerpt;

/// The key under which the login module's name is kept.
pub const MODULE: &str = "sasl.jaas.config";

// These options have no key of their own, so they are kept under names that no file can set.
pub const AUDIENCE: &str = "the option oauth.audience";
pub const STRIMZI_SCOPE: &str = "the option oauth.scope";
pub const ACCESS_TOKEN: &str = "the option oauth.access.token";
pub const TOKEN_FILE: &str = "the option oauth.access.token.location";
pub const AWS_PROFILE: &str = "the option awsProfileName";
pub const USE_KEYTAB: &str = "the option useKeyTab";
pub const TICKET_CACHE: &str = "the option ticketCache";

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
    ("oauth.scope", STRIMZI_SCOPE),
    ("oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"),
    ("oauth.ssl.truststore.location", "https.ca.location"),
    ("oauth.ssl.truststore.password", "https.ca.password"),
    ("oauth.ssl.truststore.certificates", "https.ca.pem"),
    ("oauth.client.credentials.grant.type", "sasl.oauthbearer.grant.type"),
    ("oauth.audience", AUDIENCE),
    ("oauth.access.token", ACCESS_TOKEN),
    ("oauth.access.token.location", TOKEN_FILE),
    ("awsProfileName", AWS_PROFILE),
    ("useKeyTab", USE_KEYTAB),
    ("ticketCache", TICKET_CACHE),
    ("principal", "sasl.kerberos.principal"),
    ("keyTab", "sasl.kerberos.keytab"),
    ("serviceName", "sasl.kerberos.service.name"),
];

/// Options that change neither who logs in nor whom we trust. The host name of a token endpoint is
/// always checked, and a store's type is told from its content.
const HARMLESS: &[&str] = &[
    "ssl.protocol",
    "ssl.truststore.type",
    "ssl.keystore.type",
    "ssl.endpoint.identification.algorithm",
    "oauth.ssl.truststore.type",
    "oauth.ssl.endpoint.identification.algorithm",
    "oauth.ssl.secure.random.implementation",
    "oauth.username.claim",
    "oauth.username.prefix",
    "oauth.fallback.username.",
    "oauth.connect.timeout.seconds",
    "oauth.read.timeout.seconds",
    "oauth.http.",
    "oauth.include.accept.header",
    "oauth.access.token.is.jwt",
    "oauth.max.token.expiry.seconds",
    "oauth.client.assertion.type",
    "oauth.enable.metrics",
    "oauth.config.id",
    "awsDebugCreds",
    "awsMaxRetries",
    "awsMaxBackOffTimeMs",
    "awsStsRegion",
];

pub struct Login {
    /// The same settings in librdkafka's keys.
    pub properties: Vec<Property>,
    /// Why they do not amount to the login that was asked for.
    pub refusal: Option<String>,
}

#[derive(PartialEq)]
enum Token {
    Text(String),
    Equals,
    End,
}

pub fn login(config: &Property) -> Result<Login> {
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
    let (mut extensions, mut refusal) = (Vec::new(), None);
    for option in rest.strip_suffix(&[Token::End]).unwrap_or(rest).chunks(3) {
        let [Token::Text(name), Token::Equals, Token::Text(value)] = option else { return Err(malformed()) };
        if let Some((_, key)) = OPTIONS.iter().find(|(option, _)| option == name) {
            properties.push(property(key, value));
        } else if let Some(name) = name.strip_prefix("extension_").or(name.strip_prefix("oauth.sasl.extension.")) {
            extensions.push(format!("{name}={value}"));
        } else if name == "unsecuredLoginStringClaim_sub" {
            properties.push(property("enable.sasl.oauthbearer.unsecure.jwt", "true"));
            properties.push(property("sasl.oauthbearer.config", &format!("principal={value}")));
        } else if name.starts_with("awsRole") {
            refusal = Some("asks to assume a role, which laglens leaves to the aws command. Give the role to an AWS profile, and name that with awsProfileName.".to_owned());
        } else if name == "awsMskRegionProvider" {
            refusal = Some("has the option awsMskRegionProvider, which names Java code. Remove it, and set AWS_REGION if the brokers' names lack the region.".to_owned());
        } else if name == "tokenauth" && value.eq_ignore_ascii_case("true") {
            refusal =
                Some("asks for a delegation token, which librdkafka lacks. Use a user's own password.".to_owned());
        } else if ["ssl.", "oauth.", "aws"].iter().any(|start| name.starts_with(start)) && !is_among(HARMLESS, name) {
            refusal = Some(format!(
                "has the option {}, which laglens cannot honour. Check its spelling, or use --token-command.",
                excerpt(name)
            ));
        }
    }
    if !extensions.is_empty() {
        properties.push(property("sasl.oauthbearer.extensions", &extensions.join(",")));
    }
    Ok(Login { properties, refusal: refusal.map(|complaint| config.error(complaint).to_string()) })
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

/// With the escapes of Java's `StreamTokenizer`.
fn quoted(chars: &mut Peekable<Chars>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        text.push(match chars.next()? {
            c if c == quote => return Some(text),
            '\\' => match chars.next()? {
                'a' => '\u{7}',
                'b' => '\u{8}',
                'f' => '\u{c}',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\u{b}',
                first @ '0'..='7' => {
                    // A third digit counts only while the number fits in a byte.
                    let more =
                        std::iter::from_fn(|| chars.next_if(|c| c.is_digit(8))).take(if first <= '3' { 2 } else { 1 });
                    [first].into_iter().chain(more).fold(0, |code, digit| code * 8 + (digit as u8 - b'0')).into()
                }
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
        let found = login(&Property::new(MODULE, text, "f"))?.properties;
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
    fn octal_and_control_escapes_are_javas() {
        let password = parse(r#"M required password="\042\f\a\b\v\1011\477\78\q";"#).unwrap().remove(1);
        assert_eq!(password, "\"\u{c}\u{7}\u{8}\u{b}A1'7\u{7}8q");
    }

    #[test]
    fn a_malformed_one_is_refused_unquoted() {
        for text in ["hunter2", "M required password=\"hunter2", "M password=hunter2;", "M required hunter2;"] {
            assert!(!parse(text).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
