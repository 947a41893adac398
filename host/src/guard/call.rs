//! One chunk's way to a score: cache, slot, request, reply, and the checks on that reply.

use std::{sync::Arc, time::Duration};

use sha2::Digest;
use tokio::time::{Instant, timeout_at};

use super::{CallError, ErrorClass, Guard, Pace, Policy, attest, slots::Slot, window::Usage};
use crate::kind::Reading;

/// What became of one chunk under one policy.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The score, or why there is none.
    pub score: Result<f64, CallError>,
    /// The model that answered, if its name is safe to record.
    pub served_model: Option<Arc<str>>,
    /// Whether an optional guard was down, so that this error decides nothing.
    pub degraded: bool,
    /// What it took.
    pub cost: Cost,
}

/// What an answer took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// The guard was not called.
    Nothing,
    /// The score was remembered.
    Cached,
    /// The guard was called.
    Call {
        /// From the request to the last check.
        took: Duration,
        /// Tokens read, by the server's count.
        prompt_tokens: u32,
        /// Tokens written, by the server's count.
        completion_tokens: u32,
    },
}

impl From<ErrorClass> for Answer {
    fn from(class: ErrorClass) -> Self {
        Self { score: Err(class.into()), served_model: None, degraded: false, cost: Cost::Nothing }
    }
}

impl Guard {
    pub(super) async fn answer(
        &self,
        policy: &Policy,
        chunk: &str,
        pace: Pace,
        asked: Instant,
    ) -> Answer {
        let key = || self.digest_of(policy).chain_update(chunk).finalize().into();
        let cache = self.cache.as_ref().map(|cache| (cache, key()));
        let remembered = || {
            let score = cache.and_then(|(cache, key)| cache.get(&key))?;
            let served_model = Some(self.model.clone());
            Some(Answer { score: Ok(score), served_model, degraded: false, cost: Cost::Cached })
        };
        if let Some(answer) = remembered() {
            return answer;
        }
        let mut answer = match self.slots.take(pace, asked, chunk.len()).await {
            // The same chunk may have been scored while this one waited.
            Some(slot) => match remembered() {
                Some(answer) => return answer,
                // Boxed, so that the many answers that wait or are remembered stay small.
                None => Box::pin(self.call(policy, chunk, &slot)).await,
            },
            None => ErrorClass::Timeout.into(),
        };
        match (answer.score, cache) {
            (Ok(score), Some((cache, key))) => cache.insert(key, score),
            (Err(error), _) if self.config.optional => {
                answer.degraded = Box::pin(self.is_down(error, asked)).await;
            }
            _ => {}
        }
        answer
    }

    /// Calls the guard from a slot that the caller holds.
    pub(super) async fn call(&self, policy: &Policy, chunk: &str, slot: &Slot<'_>) -> Answer {
        let started = Instant::now();
        let mut heard = Heard::default();
        let score = self.score(policy, chunk, slot, &mut heard).await;
        let took = started.elapsed();

        self.vitals.lock().note_call(score.is_ok());
        match score {
            Ok(_) => self.slots.learn(chunk.len(), took),
            Err(error) => self.distrust(error),
        }
        let Heard { served_model, prompt_tokens, completion_tokens } = heard;
        let cost = Cost::Call { took, prompt_tokens, completion_tokens };
        Answer { score, served_model, degraded: false, cost }
    }

    async fn score(
        &self,
        policy: &Policy,
        chunk: &str,
        slot: &Slot<'_>,
        heard: &mut Heard,
    ) -> Result<f64, CallError> {
        let reading = by(slot.deadline, self.exchange(policy, &self.model, chunk)).await?;
        heard.prompt_tokens = reading.prompt_tokens.unwrap_or(0);
        heard.completion_tokens = reading.completion_tokens.unwrap_or(0);

        match by(slot.deadline, self.served_model(policy, &reading)).await? {
            Some(served) if *served == *self.model => heard.served_model = Some(self.model.clone()),
            // A reply that could not be read at all says nothing about the model.
            None if reading.score.is_err() => {}
            other => {
                let safe = |served: &String| attest::is_recordable(served, &self.model, chunk);
                heard.served_model = other.filter(safe).map(Arc::from);
                return Err(ErrorClass::ModelMismatch.into());
            }
        }
        let usage = Usage::of(self, policy, chunk, heard.prompt_tokens);
        if let Some(usage) = usage {
            by(slot.test_deadline, self.check_window(policy, usage, slot.test_deadline)).await?;
        }
        let score = reading.score?;
        self.vitals.lock().reports_usage = Some(usage.is_some() || !self.transport.is_remote());
        Ok(score)
    }

    /// One request and its reading, each from an instance of its own.
    pub(super) async fn exchange(
        &self,
        policy: &Policy,
        model: &str,
        chunk: &str,
    ) -> Result<Reading, CallError> {
        let request = self.kind.build_request(model, &policy.settings, chunk).await?;
        let reply = self.transport.post(&policy.plan.path, request).await?;
        Ok(self.kind.parse_response(&policy.settings, &reply).await?)
    }

    /// Drops what `error` gives reason to doubt.
    fn distrust(&self, error: CallError) {
        self.policies.iter().for_each(|policy| policy.identity.forget());
        if error.is_outage() {
            self.window.forget();
        }
        if let (ErrorClass::ModelMismatch, Some(cache)) = (error.class, &self.cache) {
            cache.invalidate_all();
        }
    }
}

/// The outcome of `work`, or `timeout`.
pub(super) async fn by<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, CallError>>,
) -> Result<T, CallError> {
    timeout_at(deadline, work).await.map_err(|_| ErrorClass::Timeout)?
}

/// What a call learnt before it ended, however it ended.
#[derive(Default)]
struct Heard {
    served_model: Option<Arc<str>>,
    prompt_tokens: u32,
    completion_tokens: u32,
}
