//! Filling in cases' replies from a live guard.

use toml::Table;

use super::cases::Case;
use super::{Cases, CasesError, Problem, Subject};
use crate::guard::{Guard, GuardConfig, PolicyConfig};
use crate::kind::{Reply, printable};

/// Asks `guard` about each case that has a chunk and no reply, and writes the reply
/// into the case with what the kind reads in it. Returns how many cases were recorded.
pub async fn record(
    subject: &Subject<'_>,
    cases: &mut Cases,
    guard: &GuardConfig,
) -> Result<usize, CasesError> {
    let mut recorded = 0;
    for file in &mut cases.files {
        let mut changes = Vec::new();
        for (index, case) in file.cases.iter().enumerate() {
            let failed =
                |problem: Problem| CasesError::Record(printable(&case.at), problem.message);
            if let Some(keys) = exchange(subject, case, guard).await.map_err(failed)? {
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
    guard: &GuardConfig,
) -> Result<Option<Table>, Problem> {
    let (Some(chunk), None) = (&case.chunk, &case.reply) else { return Ok(None) };
    let Ok(plan) = subject.configure(&case.settings).await? else { return Ok(None) };

    // The guard's server and key, but the kind under test and the case's settings.
    let mut config = guard.clone();
    let policy = PolicyConfig {
        warn_at: None,
        flag_at: plan.graded.then_some(1.0),
        shadow: false,
        settings: serde_json::from_str(&case.settings).map_err(Problem::new)?,
    };
    config.policy = [("case".into(), policy)].into();
    let guard = Guard::new("guard", &config, subject.kind().clone()).await.map_err(Problem::new)?;
    let exchange = guard.record(&guard.policies()[0], chunk).await;
    let reply = exchange.map_err(|error| Problem::new(format!("the guard gave {error}")))?.reply;

    let headers = headers_read(subject, &case.settings, &reply).await?;
    let body = String::from_utf8(reply.body).map_err(|_| Problem::new("the reply is not UTF-8"))?;
    Ok(Some(Table::from_iter([
        ("model".into(), config.model.into()),
        ("headers".into(), headers.into()),
        ("reply".into(), body.into()),
    ])))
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
