//! Secrets: named in the config, read when needed, and never shown or handed to a child process.

use std::{collections::BTreeSet, env, ffi::OsString, path::Path};

use http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, de::Error};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{saved, setting::Invalid};

/// The name of a secret, written `"${NAME}"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SecretName(String);

impl<'de> Deserialize<'de> for SecretName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // The parser's own complaint about a number would repeat it.
        let text = String::deserialize(from).unwrap_or_default();
        let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        name.filter(|name| is_variable(name)).map(|name| Self(name.to_owned())).ok_or_else(|| {
            D::Error::custom(
                "a secret is never written in the config; write \"${NAME}\", and set NAME in the \
                 environment or in this table's `env_file`",
            )
        })
    }
}

impl SecretName {
    /// Reads the secret from `env_file`, else from the environment. `key` is where it was named.
    pub fn resolve(&self, key: &str, env_file: Option<&Path>) -> Result<Secret, Invalid> {
        let name = &self.0;
        let filed = env_file.map(read_env_file).transpose()?.unwrap_or_default();
        let filed = filed.into_iter().rfind(|(found, _)| found == name).map(|(_, value)| value);
        let problem = match filed.or_else(|| env::var(name).ok()) {
            None => "is not set; export it, or put it in this table's `env_file`",
            Some(value) if value.is_empty() => "is empty; give it a value",
            Some(value) if value.contains(char::is_control) => {
                "holds a line break or another control character; remove it"
            }
            Some(value) => return Ok(Secret(value.into())),
        };
        Err(Invalid::new(key, format_args!("{name} {problem}")))
    }
}

/// A secret's value.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    /// The value itself.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// Whether `offered` is this secret. Comparing digests hides the length too.
    pub fn matches(&self, offered: &[u8]) -> bool {
        Sha256::digest(self.expose())[..].ct_eq(&Sha256::digest(offered)[..]).into()
    }

    /// Whether `authorization` offers this secret as a bearer token.
    pub fn matches_bearer(&self, authorization: Option<&HeaderValue>) -> bool {
        let parts = authorization.and_then(|value| value.as_bytes().split_at_checked(7));
        parts.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case(b"Bearer ") && self.matches(token.trim_ascii())
        })
    }

    /// The value of an `Authorization` header that offers this secret.
    pub fn bearer(&self) -> HeaderValue {
        let mut value = HeaderValue::from_bytes(format!("Bearer {}", self.expose()).as_bytes())
            .expect("a secret holds no control character");
        value.set_sensitive(true);
        value
    }
}

/// The variables of a child process: ours, then those of `env_file`, less every secret.
pub fn child_environment(
    secrets: &BTreeSet<SecretName>,
    env_file: Option<&Path>,
) -> Result<Vec<(OsString, OsString)>, Invalid> {
    let filed = env_file.map(read_env_file).transpose()?.unwrap_or_default();
    let filed = filed.into_iter().map(|(name, value)| (name.into(), value.into()));
    let is_secret = |name: &OsString| secrets.iter().any(|secret| *name == *secret.0);
    Ok(env::vars_os().chain(filed).filter(|(name, _)| !is_secret(name)).collect())
}

/// Reads `NAME=value` lines. Dotenv libraries expand `$` in values, which would silently turn a
/// random secret into a short one, so values here are literal.
fn read_env_file(path: &Path) -> Result<Vec<(String, String)>, Invalid> {
    let invalid = |problem| Invalid::new("env_file", format_args!("{}: {problem}", path.display()));
    let text = saved::read(path).map_err(|error| invalid(error.to_string()))?;
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    lines
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        .map(|(line, number)| {
            assignment(line).ok_or_else(|| invalid(format!("line {number} is not NAME=value")))
        })
        .collect()
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let (name, value) = (name.trim(), value.trim());
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let (quoted, rest) = value[1..].split_once(quote)?;
            (rest.is_empty() || rest.trim_start().starts_with('#')).then_some(quoted)?
        }
        _ => value.split_once(" #").map_or(value, |(value, _)| value.trim_end()),
    };
    is_variable(name).then(|| (name.to_owned(), value.to_owned()))
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::assignment;

    #[test]
    fn values_are_literal_however_they_are_typed() {
        for line in ["K=a$b", "export K=a$b", "K = \"a$b\"", "K='a$b' # why", "K=a$b # why"] {
            assert_eq!(assignment(line), Some(("K".into(), "a$b".into())), "{line}");
        }
        for line in ["K", "K=\"open", "K=\"a\"b", "two words=1"] {
            assert_eq!(assignment(line), None, "{line}");
        }
    }
}
