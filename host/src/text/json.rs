//! The screened text of a JSON body.
//!
//! The body is walked as it is parsed. A tree would cost many times its size, and would lose one
//! value of a key that occurs twice.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
    fmt::{self, Write},
    sync::LazyLock,
};

use regex::{Captures, Regex};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Document, Field, KEY, SEPARATOR, append, is_plain};

/// Hashes, UUIDs and times.
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
    let hash = "[[:xdigit:]]{7,64}";
    let uuid = "[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";
    let time = r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)";
    Regex::new(&format!("(?-u)^({hash}|{uuid}|{time})$")).expect("a valid pattern")
});

/// The document of `json`, or `None` if it has to be screened whole.
pub(super) fn document(json: &str) -> Option<Document> {
    // Many values under one long key have paths that grow with the square of the body.
    let mut walk = Walk { path_budget: 4 * json.len() + (16 << 20), ..Walk::default() };
    walk.rest.reserve(json.len());
    let mut parser = serde_json::Deserializer::from_str(json);
    (&mut walk).deserialize(&mut parser).and_then(|()| parser.end()).ok()?;

    drop(parser);
    let Walk { paths, values, mut found, odd_keys, rest, .. } = walk;
    found.sort_by_key(|field| &paths[field.name.clone()]);
    let mut document = Document::default();
    document.text.reserve(values.len() + rest.len());
    let mut seen = HashSet::new();
    for Field { name, value } in found {
        if seen.insert(&values[value.clone()]) {
            document.push_field(&paths[name], &values[value]);
        }
    }
    odd_keys.iter().for_each(|key| document.push_field(KEY, key));
    document.text.push_str(&rest);
    Some(document)
}

#[derive(Default)]
struct Walk {
    /// The path to the value that is being read, with a dot after each step.
    path: String,
    path_budget: usize,
    paths: String,
    values: String,
    found: Vec<Field>,
    odd_keys: BTreeSet<String>,
    rest: String,
}

impl Walk {
    fn leave_out(&mut self, text: &str) {
        self.rest.extend([SEPARATOR, text]);
    }
}

impl<'de> DeserializeSeed<'de> for &mut Walk {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Walk {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<(), E> {
        let path = self.path.strip_suffix('.').unwrap_or_default();
        if value.is_empty() {
            return Ok(());
        }
        if is_bare_url(value, path) || IDENTIFIER.is_match(value) {
            self.leave_out(value);
            return Ok(());
        }
        if self.paths.len() + path.len() > self.path_budget {
            return Err(E::custom("the paths outgrow the body"));
        }
        let name = append(&mut self.paths, path);
        self.found.push(Field { name, value: append(&mut self.values, value) });
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let parent = self.path.len();
        for index in 0_usize.. {
            write!(self.path, "{index}.").map_err(A::Error::custom)?;
            let item = items.next_element_seed(&mut *self)?;
            self.path.truncate(parent);
            if item.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let parent = self.path.len();
        while members.next_key_seed(Key(self))?.is_some() {
            members.next_value_seed(&mut *self)?;
            self.path.truncate(parent);
        }
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}

/// Steps into a member of an object.
struct Key<'a>(&'a mut Walk);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<(), E> {
        self.0.path.extend([key, "."]);
        if is_plain(key) {
            self.0.leave_out(key);
        } else {
            self.0.odd_keys.insert(key.to_owned());
        }
        Ok(())
    }
}

/// Whether `value` is a URL that has no room for a sentence, or one that the forge itself made.
fn is_bare_url(value: &str, path: &str) -> bool {
    let in_scheme = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '.' | '-');
    let is_url = value.starts_with(|c: char| c.is_ascii_alphabetic())
        && value.trim_start_matches(in_scheme).starts_with("://")
        && value.bytes().all(|byte| byte.is_ascii_graphic());
    let runs = value.split(|c: char| !c.is_ascii_alphabetic()).filter(|run| !run.is_empty());
    is_url
        && (path.ends_with("url")
            || path.ends_with("href")
            || runs.enumerate().all(|(index, run)| index < 8 && run.len() <= 24))
}

/// `json` with U+FFFD for each escaped half of a surrogate pair that stands alone. JavaScript and
/// Python write one when a string is cut inside an emoji, and our parser refuses it.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let (high, low) = (r"\\ud[89ab][0-9a-f]{2}", r"\\ud[c-f][0-9a-f]{2}");
        Regex::new(&format!(r"(?i-u)\\\\|{high}{low}|({high}|{low})")).expect("a valid pattern")
    });
    if !json.contains(r"\u") {
        return json.into();
    }
    ESCAPE.replace_all(json, |escape: &Captures| {
        escape.get(1).map_or(&escape[0], |_| r"\ufffd").to_owned()
    })
}
