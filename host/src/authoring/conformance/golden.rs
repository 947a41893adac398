//! Golden cases: comparing what a kind does with what they expect, and rewriting them.

use std::collections::BTreeSet;

use serde::Serialize;
use toml::{Table, Value};

use super::cases::{Case, CaseFile};
use super::{Cases, CasesError, Check, Problem, Subject};
use crate::kind::{Failure, Plan, Reading};

/// Scores this close are equal, so that one can be written by hand or made by another `exp`.
const TOLERANCE: f64 = 1e-9;

/// What a kind made of a case, under the names of the case's `expect` keys.
#[derive(Default, Serialize)]
struct Outcome {
    #[serde(flatten)]
    plan: Option<Plan>,
    refused: Option<String>,
    request: Option<String>,
    score: Option<f64>,
    failure: Option<Failure>,
    served_model: Option<String>,
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    identity: Option<String>,
    identity_failure: Option<Failure>,
}

async fn run(subject: &Subject<'_>, case: &Case) -> Result<Table, Problem> {
    let mut outcome = Outcome::default();
    match subject.configure(&case.settings).await? {
        Ok(plan) => run_calls(subject, case, plan, &mut outcome).await?,
        Err(refusal) => outcome.refused = Some(refusal),
    }
    Ok(Table::try_from(outcome).expect("an outcome holds only what TOML can"))
}

async fn run_calls(
    subject: &Subject<'_>,
    case: &Case,
    plan: Plan,
    outcome: &mut Outcome,
) -> Result<(), Problem> {
    if let Some(chunk) = &case.chunk {
        let request = subject.build_request(&case.model, &case.settings, chunk).await?;
        let request =
            String::from_utf8(request).map_err(|_| Problem::new("the request is not UTF-8"));
        outcome.request = Some(request?);
    }
    if let Some(reply) = &case.reply {
        let Reading { score, served_model, prompt_tokens, completion_tokens } =
            subject.parse_response(&case.settings, reply).await?;
        if !plan.graded && score.is_ok_and(|score| score.fract() != 0.0) {
            return Err(Problem::new("the plan is not graded, so a score must be 0 or 1"));
        }
        (outcome.score, outcome.failure) = (score.ok(), score.err());
        (outcome.prompt_tokens, outcome.completion_tokens) = (prompt_tokens, completion_tokens);
        outcome.served_model = served_model;
    }
    if let Some(reply) = &case.identity_reply {
        match subject.parse_identity(reply).await? {
            Ok(model) => outcome.identity = Some(model),
            Err(failure) => outcome.identity_failure = Some(failure),
        }
    }
    if case.chunk.is_none() && case.reply.is_none() && case.identity_reply.is_none() {
        outcome.plan = Some(plan);
    }
    Ok(())
}

fn mismatches(expected: &Table, actual: &Table) -> Vec<Problem> {
    let number = |value: &Value| value.as_float().or(value.as_integer().map(|n| n as f64));
    let agree = |a: &Value, b: &Value| match (number(a), number(b)) {
        (Some(a), Some(b)) => (a - b).abs() <= TOLERANCE,
        _ => a == b,
    };
    let fields: BTreeSet<_> = expected.keys().chain(actual.keys()).collect();
    fields
        .into_iter()
        .map(|field| (field, expected.get(field), actual.get(field)))
        .filter(|(_, expected, actual)| !expected.zip(*actual).is_some_and(|(a, b)| agree(a, b)))
        .map(|(field, expected, actual)| Problem::mismatch(field, expected, actual))
        .collect()
}

pub(super) async fn check(subject: &Subject<'_>, case: &Case) -> Check {
    let problems = match run(subject, case).await {
        Ok(_) if case.expect.is_empty() => {
            vec![Problem::new("the case expects nothing; `--bless` writes in what the kind does")]
        }
        Ok(actual) => mismatches(&case.expect, &actual),
        Err(problem) => vec![problem],
    };
    Check::new(&case.name, Some(case.at.clone()), problems)
}

/// Rewrites what each failing case expects to what the kind does, and returns how many changed.
/// A fault is never the right answer, so a case that gives one goes on failing.
pub async fn bless(subject: &Subject<'_>, cases: &mut Cases) -> Result<usize, CasesError> {
    let mut blessed = 0;
    for file in &mut cases.files {
        blessed += bless_cases(subject, file, 0..file.cases.len()).await?;
    }
    Ok(blessed)
}

pub(super) async fn bless_cases(
    subject: &Subject<'_>,
    file: &mut CaseFile,
    indices: impl Iterator<Item = usize>,
) -> Result<usize, CasesError> {
    let mut changes = Vec::new();
    for index in indices {
        let case = &file.cases[index];
        if let Ok(actual) = run(subject, case).await
            && !mismatches(&case.expect, &actual).is_empty()
        {
            changes.push((index, Table::from_iter([("expect".into(), actual.into())])));
        }
    }
    file.amend(&changes)?;
    Ok(changes.len())
}
