//! A loaded kind, and the calls that the host makes on it.

use std::fmt;
use std::sync::Arc;

use super::instance::{Blueprint, Instance};
use super::lanes::Lanes;
use super::{Failure, Fault, Info, LoadError, Plan, Reading, Reply, SettingError, caps};

/// A kind, compiled and ready. Clones share it.
///
/// The async calls need a tokio runtime, and never hold up its other tasks.
#[derive(Clone)]
pub struct Kind(Arc<Shared>);

struct Shared {
    blueprint: Blueprint,
    lanes: Arc<Lanes>,
    info: Info,
    digest: String,
}

impl Kind {
    pub(super) fn start(
        blueprint: Blueprint,
        lanes: Arc<Lanes>,
        digest: String,
    ) -> Result<Self, LoadError> {
        let info =
            Info::checked(blueprint.run_first(|(guest, store)| guest.call_describe(store))?)?;
        Ok(Self(Arc::new(Shared { blueprint, lanes, info, digest })))
    }

    /// What the kind calls itself.
    pub fn info(&self) -> &Info {
        &self.0.info
    }

    /// The SHA-256 of its component, in lower-case hex.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// Has the kind check a policy's settings, a JSON object. Blocks for up to [`caps::TIME`].
    pub fn configure(&self, settings: &str) -> Result<Plan, SettingError> {
        let call = |(guest, store): Instance| guest.call_configure(store, settings);
        Plan::checked(self.0.blueprint.run(caps::TIME, call).map_err(SettingError::Fault)?)
    }

    /// The body that asks `model` about `chunk`.
    pub async fn build_request(
        &self,
        model: &str,
        settings: &str,
        chunk: &str,
    ) -> Result<Vec<u8>, Fault> {
        let call = |(guest, store): Instance, model: &str, settings: &str, chunk: &str| {
            guest.call_build_request(store, model, settings, chunk)
        };
        if let Some(request) = self.inline(|fresh| call(fresh, model, settings, chunk)).await {
            return request;
        }
        let [model, settings, chunk] = [model, settings, chunk].map(str::to_owned);
        self.aside(move |fresh| call(fresh, &model, &settings, &chunk)).await
    }

    /// What the reply to such a request says.
    pub async fn parse_response(&self, settings: &str, reply: &Reply) -> Result<Reading, Fault> {
        let call = |(guest, store): Instance, settings: &str, reply: &Reply| {
            reply.lend(|reply| guest.call_parse_response(store, settings, reply))
        };
        if let Some(reading) = self.inline(|fresh| call(fresh, settings, reply)).await {
            return Reading::checked(reading?);
        }
        let (settings, reply) = (settings.to_owned(), reply.clone());
        Reading::checked(self.aside(move |fresh| call(fresh, &settings, &reply)).await?)
    }

    /// The model that a reply from the plan's identity path names.
    pub async fn parse_identity(&self, reply: &Reply) -> Result<Result<String, Failure>, Fault> {
        // About once a minute, so not worth trying inline.
        let reply = reply.clone();
        let call = move |(guest, store): Instance| {
            reply.lend(|reply| guest.call_parse_identity(store, reply))
        };
        Ok(self.aside(call).await?.map_err(Failure::from_wit))
    }

    async fn inline<T>(
        &self,
        call: impl FnOnce(Instance) -> wasmtime::Result<T>,
    ) -> Option<Result<T, Fault>> {
        self.0.lanes.inline(|time| self.0.blueprint.run(time, call)).await
    }

    async fn aside<T: Send + 'static>(
        &self,
        call: impl Fn(Instance) -> wasmtime::Result<T> + Send + Sync + 'static,
    ) -> Result<T, Fault> {
        let shared = self.0.clone();
        self.0.lanes.aside(move |time| shared.blueprint.run(time, &call)).await
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kind").field("info", self.info()).field("digest", &self.digest()).finish()
    }
}
