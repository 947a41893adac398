//! `holdgate rules`.

use anyhow::Result;

use super::{Context, Exit};
use crate::mechanical;

pub(super) fn run(context: &Context) -> Result<Exit> {
    let mut out = context.output();
    let width = mechanical::rules().iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    for rule in mechanical::rules() {
        out.report(rule, format_args!("{:width$}  {}  {}", rule.id, rule.severity, rule.summary))?;
    }
    Ok(Exit::Success)
}
