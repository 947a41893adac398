//! `/metrics`. Every label is a name from the config or a word of ours.

use std::sync::Arc;

use axum::{extract::State, response::IntoResponse};
use http::{StatusCode, header};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use super::{Daemon, request::Refusal};
use crate::{
    guard::Cost,
    ledger::Shelf,
    screen::{Screening, Summary},
};

type Labels<const N: usize> = [(&'static str, String); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;

pub(super) struct Metrics {
    deliveries: Counters<2>,
    verdicts: Counters<4>,
    runs: Counters<2>,
    durations: Family<Labels<1>, Histogram>,
    errors: Counters<2>,
    tokens: Counters<2>,
    cache_hits: Counters<1>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            deliveries: Family::default(),
            verdicts: Family::default(),
            runs: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 2.0, 17))
            }),
            errors: Family::default(),
            tokens: Family::default(),
            cache_hits: Family::default(),
        }
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels<N> {
    pairs.map(|(name, value)| (name, value.to_owned()))
}

impl Metrics {
    pub(super) fn count_delivery(&self, source: String, outcome: &str) {
        self.deliveries.get_or_create(&[("source", source), ("outcome", outcome.to_owned())]).inc();
    }

    pub(super) fn count_verdict(&self, entry: &str, source: &str, summary: &Summary) {
        let (mode, verdict) = (summary.mode.into(), summary.verdict.into());
        let labels =
            labels([("entry", entry), ("source", source), ("mode", mode), ("verdict", verdict)]);
        self.verdicts.get_or_create(&labels).inc();
    }

    pub(super) fn count_run(&self, harness: &str, outcome: &str) {
        self.runs.get_or_create(&labels([("harness", harness), ("outcome", outcome)])).inc();
    }

    /// Counts each call of a finished screening once, however many receivers shared it.
    pub(super) fn count_calls(&self, screening: &Screening) {
        for (guard, answer) in screening.answers() {
            let guard = ("guard", guard.name());
            if let Err(error) = answer.score {
                self.errors.get_or_create(&labels([guard, ("class", error.class.into())])).inc();
            }
            match answer.cost {
                Cost::Nothing => {}
                Cost::Cached => drop(self.cache_hits.get_or_create(&labels([guard])).inc()),
                Cost::Call { took, prompt_tokens, completion_tokens } => {
                    self.durations.get_or_create(&labels([guard])).observe(took.as_secs_f64());
                    for (kind, count) in
                        [("prompt", prompt_tokens), ("completion", completion_tokens)]
                    {
                        self.tokens
                            .get_or_create(&labels([guard, ("type", kind)]))
                            .inc_by(count.into());
                    }
                }
            }
        }
    }

    fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("holdgate");
        registry.register(
            "deliveries",
            "Deliveries, by decision or status",
            self.deliveries.clone(),
        );
        registry.register("verdicts", "Verdicts, one for each receiver", self.verdicts.clone());
        registry.register("runs", "Runs that have ended", self.runs.clone());
        registry.register(
            "guard_call_duration_seconds",
            "The time of each call",
            self.durations.clone(),
        );
        registry.register("guard_errors", "Chunks that got no score", self.errors.clone());
        registry.register("guard_tokens", "Tokens, by the server's count", self.tokens.clone());
        registry.register(
            "guard_cache_hits",
            "Scores that were remembered",
            self.cache_hits.clone(),
        );
        registry
    }
}

pub(super) async fn serve(State(daemon): State<Arc<Daemon>>) -> Result<impl IntoResponse, Refusal> {
    let counts = daemon.ledger.study(|tables| {
        Ok((
            tables.open_holds()?.0,
            [tables.count_on(Shelf::Queued)?, tables.count_on(Shelf::Screening)?],
        ))
    });
    let (open, waiting) = counts.await?;
    let mut registry = daemon.metrics.registry();
    let open_holds = Gauge::<i64>::default();
    open_holds.set(open.into());
    registry.register("open_holds", "Holds that wait for a decision", open_holds);

    let gauges = [
        ("queue_depth", "Runs that wait their turn"),
        ("screening", "Runs that wait for a verdict"),
    ];
    for ((name, help), counts) in gauges.into_iter().zip(waiting) {
        let depths = Family::<Labels<1>, Gauge>::default();
        for (harness, count) in
            daemon.loaded().harnesses.keys().map(|name| (name.clone(), 0)).chain(counts)
        {
            depths.get_or_create(&[("harness", harness)]).set(count.into());
        }
        registry.register(name, help, depths);
    }
    let mut text = String::new();
    encode(&mut text, &registry)
        .map_err(|error| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        text,
    ))
}
