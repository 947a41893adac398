//! The kind under test. Its faults come with the guest's own panic message, if it left one.

use std::cell::OnceCell;

use super::Problem;
use crate::kind::{
    Failure, Fault, Kind, LoadError, Origin, Plan, PostMortem, Reading, Reply, Sandbox,
    SettingError,
};

/// A kind, loaded for testing.
#[derive(Debug)]
pub struct Subject<'a> {
    sandbox: &'a Sandbox,
    origin: Origin,
    kind: Kind,
    /// Loaded at the first trap, since it means compiling the kind again.
    post_mortem: OnceCell<Option<PostMortem>>,
}

impl<'a> Subject<'a> {
    /// Loads the kind just as the daemon would.
    pub fn load(sandbox: &'a Sandbox, origin: Origin) -> Result<Self, LoadError> {
        let kind = sandbox.load(&origin)?;
        Ok(Self { sandbox, origin, kind, post_mortem: OnceCell::new() })
    }

    /// The kind itself.
    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    /// The plan, or the kind's refusal in its own words.
    pub(super) async fn configure(&self, settings: &str) -> Result<Result<Plan, String>, Problem> {
        let call = async |kind: &Kind| match kind.configure(settings) {
            Err(SettingError::Fault(fault)) => Err(fault),
            answer => Ok(answer),
        };
        match self.call("configure", call).await? {
            Ok(plan) => Ok(Ok(plan)),
            Err(refusal @ SettingError::Refused { .. }) => Ok(Err(refusal.to_string())),
            Err(breach) => Err(Problem::new(breach)),
        }
    }

    pub(super) async fn build_request(
        &self,
        model: &str,
        settings: &str,
        chunk: &str,
    ) -> Result<Vec<u8>, Problem> {
        self.call("build-request", async |kind| kind.build_request(model, settings, chunk).await)
            .await
    }

    pub(super) async fn parse_response(
        &self,
        settings: &str,
        reply: &Reply,
    ) -> Result<Reading, Problem> {
        self.call("parse-response", async |kind| kind.parse_response(settings, reply).await).await
    }

    pub(super) async fn parse_identity(
        &self,
        reply: &Reply,
    ) -> Result<Result<String, Failure>, Problem> {
        self.call("parse-identity", async |kind| kind.parse_identity(reply).await).await
    }

    async fn call<T>(
        &self,
        function: &str,
        call: impl AsyncFn(&Kind) -> Result<T, Fault>,
    ) -> Result<T, Problem> {
        let fault = match call(&self.kind).await {
            Ok(value) => return Ok(value),
            Err(fault) => fault,
        };
        let mut message = format!("{fault} in `{function}`");
        let load = || PostMortem::new(self.sandbox, &self.origin).ok();
        if fault == Fault::Trap
            && let Some(post_mortem) = self.post_mortem.get_or_init(load)
            && let Some(note) = post_mortem.replay(call).await
        {
            message = format!("{message}: {note}");
        }
        Err(Problem::new(message))
    }
}
