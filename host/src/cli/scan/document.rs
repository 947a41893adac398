//! One document of a scan, from its bytes to its report.

use std::{iter, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::{
    cli::{
        excerpt,
        inputs::{self, Unread},
    },
    guard::{ErrorClass, Pace},
    mechanical::{Disguise, Severity},
    saved::{self, NotText},
    screen::{ChunkResult, Screener, Settings, Verdict, is_false},
    text::{Document, Position},
};

/// A file, or a line of one.
pub(super) struct Input {
    path: Arc<PathBuf>,
    line: Option<usize>,
    bytes: Result<Vec<u8>, Unread>,
}

impl Input {
    /// The file at `path`, or each of its `records`.
    pub(super) fn all_in(
        path: PathBuf,
        unread: Option<Unread>,
        records: bool,
    ) -> Box<dyn Iterator<Item = Self> + Send> {
        let path = Arc::new(path);
        if records && unread.is_none() {
            let lines = inputs::lines(&path);
            return Box::new(lines.map(move |(line, bytes)| Self {
                path: path.clone(),
                line: Some(line),
                bytes,
            }));
        }
        Box::new(iter::once(Self {
            bytes: unread.map_or_else(|| inputs::read(&path), Err),
            path,
            line: None,
        }))
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.as_ref().map_or(0, Vec::len)
    }
}

/// A line of `scan --json`.
#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Report {
    pub(super) id: Value,
    pub(super) verdict: Verdict,
    /// Of what could be read, if anything could.
    #[serialize_always]
    hash: Option<String>,
    pub(super) error: Option<ErrorClass>,
    /// Why it was not screened, in words.
    pub(super) cause: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    pub(super) degraded: bool,
    pub(super) findings: Vec<Found>,
    pub(super) results: Vec<ChunkResult>,
    #[serde(skip)]
    pub(super) path: Arc<PathBuf>,
    /// The line of a record.
    #[serde(skip)]
    pub(super) line: Option<usize>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Found {
    pub(super) rule: &'static str,
    pub(super) severity: Severity,
    pub(super) via: Vec<Disguise>,
    #[serde(flatten)]
    pub(super) position: Position,
    pub(super) excerpt: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    id: Option<Value>,
    text: String,
}

/// What was read of an input.
#[derive(Default)]
struct Read {
    id: Option<Value>,
    document: Document,
    /// The text of a JSON file, in which positions are given.
    json: Option<String>,
    unread: Option<Unread>,
}

pub(super) struct Judge {
    pub(super) screener: Screener,
    pub(super) settings: Settings,
    pub(super) show: bool,
}

impl Judge {
    pub(super) async fn report(&self, Input { path, line, bytes }: Input) -> Report {
        let is_json =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        let read = bytes.and_then(|bytes| {
            if line.is_some() { read_record(&bytes) } else { Ok(read_file(&bytes, is_json)) }
        });
        let was_read = read.is_ok();
        let Read { id, document, json, unread } =
            read.unwrap_or_else(|unread| Read { unread: Some(unread), ..Read::default() });

        // What is only partly text still meets the mechanical layer, so a stray byte hides no flag.
        let mechanical = unread.is_some().then(|| self.settings.without_guards());
        let document = Arc::new(document);
        let screening = self.screener.begin(document.clone(), Pace::Alone);
        let judgement = screening.judge(mechanical.as_ref().unwrap_or(&self.settings)).await;

        let offsets: Vec<_> = judgement.findings.iter().map(|finding| finding.span.start).collect();
        let positions =
            document.positions_in(json.as_deref().unwrap_or(document.whole()), &offsets);
        let findings = judgement.findings.iter().zip(positions).map(|(finding, position)| Found {
            rule: finding.rule,
            severity: finding.severity,
            via: finding.via.clone(),
            position,
            excerpt: self.show.then(|| excerpt::of(document.whole(), finding)),
        });
        let failed = judgement
            .error()
            .map(|error| Unread { class: error.class, cause: format!("a guard gave {error}") });
        let (error, cause) =
            unread.or(failed).map(|Unread { class, cause }| (class, cause)).unzip();
        let place = || {
            format!("{}{}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
        };
        Report {
            id: id.unwrap_or_else(|| place().into()),
            verdict: judgement.verdict.max(error.map_or(Verdict::Allow, |_| Verdict::Error)),
            error,
            cause,
            degraded: judgement.degraded,
            findings: findings.collect(),
            hash: was_read.then_some(judgement.hash),
            results: judgement.results,
            path,
            line,
        }
    }
}

fn read_record(line: &[u8]) -> Result<Read, Unread> {
    let Line { id, text } = inputs::parse_line(line, r#"{"id", "text": string}"#)?;
    Ok(Read { id, document: Document::plain(text), ..Read::default() })
}

fn read_file(bytes: &[u8], is_json: bool) -> Read {
    let (text, fault) = saved::decode_lossy(bytes);
    // In a webhook's body, invalid UTF-8 is U+FFFD.
    let unread = fault.filter(|&fault| !is_json || fault == NotText::Binary).map(Unread::new);
    let (document, json) = if is_json {
        (Document::from_body(text.as_bytes()), Some(text))
    } else {
        (Document::plain(text), None)
    };
    Read { id: None, document: document.with_rest(&saved::buried(bytes)), json, unread }
}
