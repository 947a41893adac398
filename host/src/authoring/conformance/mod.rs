//! The conformance runner: tests a component, written in any language, against golden cases and
//! against the contract.

mod amend;
mod cases;
mod contract;
mod golden;
mod record;
mod report;
mod subject;

pub use cases::{Cases, CasesError};
pub use golden::bless;
pub use record::record;
pub use report::{Check, Problem};
pub use subject::Subject;

/// Runs every golden case, and then checks the contract under each set of settings that the kind
/// accepts, out of the cases' and `settings`.
pub async fn test(subject: &Subject<'_>, cases: &Cases, settings: &[String]) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut accepted = Vec::new();
    for case in cases.iter() {
        checks.push(golden::check(subject, case).await);
        if subject.kind().configure(&case.settings).is_ok() {
            accepted.push(case.settings.as_str());
        }
    }
    accepted.extend(settings.iter().map(String::as_str));
    accepted.sort_unstable();
    accepted.dedup();
    checks.extend(contract::check(subject, &accepted).await);
    checks
}
