//! Filling in cases' replies from a live guard.

use toml::Table;

use super::cases::Case;
use super::{Cases, CasesError, Problem, Subject};
use crate::kind::{Reply, printable};

/// Sends a body to a path under a guard's `base_url`, or with no body fetches that path.
pub trait Server: AsyncFn(&str, Option<Vec<u8>>) -> Result<Reply, String> {}

impl<F: AsyncFn(&str, Option<Vec<u8>>) -> Result<Reply, String>> Server for F {}

/// Asks `model` on `server` about each case that has a chunk and no reply, and writes the reply
/// into the case with what the kind reads in it. Returns how many cases were recorded.
pub async fn record(
    subject: &Subject<'_>,
    cases: &mut Cases,
    model: &str,
    server: impl Server,
) -> Result<usize, CasesError> {
    let mut recorded = 0;
    for file in &mut cases.files {
        let mut changes = Vec::new();
        for (index, case) in file.cases.iter().enumerate() {
            let failed =
                |problem: Problem| CasesError::Record(printable(&case.at), problem.message);
            if let Some(keys) = exchange(subject, case, model, &server).await.map_err(failed)? {
                changes.push((index, keys));
            }
        }
        file.amend(&changes)?;
        super::golden::bless_cases(subject, file, changes.iter().map(|&(index, _)| index)).await?;
        recorded += changes.len();
    }
    Ok(recorded)
}

/// The keys to add to the case, if it is one to record.
async fn exchange(
    subject: &Subject<'_>,
    case: &Case,
    model: &str,
    server: &impl Server,
) -> Result<Option<Table>, Problem> {
    let (Some(chunk), None) = (&case.chunk, &case.reply) else { return Ok(None) };
    let Ok(plan) = subject.configure(&case.settings).await? else { return Ok(None) };
    let request = subject.build_request(model, &case.settings, chunk).await?;
    let reply = server(&plan.path, Some(request)).await.map_err(Problem::new)?;

    let mut keys = Table::new();
    keys.insert("model".into(), model.into());
    keys.insert("headers".into(), headers_read(subject, &case.settings, &reply).await?.into());
    keys.insert("reply".into(), body_of(reply)?.into());
    if let Some(path) = &plan.identity_path {
        let reply = server(path, None).await.map_err(Problem::new)?;
        keys.insert("identity_reply".into(), body_of(reply)?.into());
    }
    Ok(Some(keys))
}

/// Only the headers that change the reading. Cases get committed, and the rest can hold cookies.
async fn headers_read(
    subject: &Subject<'_>,
    settings: &str,
    reply: &Reply,
) -> Result<Table, Problem> {
    let reading = subject.parse_response(settings, reply).await?;
    let (mut least, mut read) = (reply.clone(), Table::new());
    for index in (0..least.headers.len()).rev() {
        let (name, value) = least.headers.remove(index);
        if subject.parse_response(settings, &least).await.ok().as_ref() != Some(&reading) {
            read.insert(name.clone(), value.as_str().into());
            least.headers.insert(index, (name, value));
        }
    }
    Ok(read)
}

fn body_of(reply: Reply) -> Result<String, Problem> {
    String::from_utf8(reply.body).map_err(|_| Problem::new("the reply is not UTF-8"))
}
