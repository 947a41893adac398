//! Times one request built and one reply parsed, each in a fresh instance, in holdgate's sandbox
//! and in Extism with a fresh plugin per call. Both run the same guest source.

#[path = "../../../host/src/blocking.rs"]
#[allow(dead_code, reason = "`kind` uses only part of the module")]
mod blocking;
#[path = "../../../host/src/kind/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the benchmark uses only part of the module")]
mod kind;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use extism::{CompiledPlugin, Plugin, PluginBuilder};
use extism_wasmtime::{Config, PoolingAllocationConfig};

use kind::{Kind, Origin, Reply, Sandbox};

const RECORDED: &str = include_str!("../../../fixtures/kinds/yesno-logprob/recorded.toml");
const PROSE: &str = include_str!("../../../LICENSE");
const MODEL: &str = "org/guard";
const ROUNDS: u32 = 15;

struct Work {
    settings: String,
    chunk: String,
    /// From llama.cpp, with twenty candidates.
    reply: Reply,
}

enum Host {
    Holdgate(Kind),
    Extism(Box<CompiledPlugin>),
}

impl Host {
    fn extism(plugin: &[u8], config: Config) -> Result<Self> {
        let builder = PluginBuilder::new(plugin).with_cache_disabled().with_wasmtime_config(config);
        Ok(Self::Extism(Box::new(builder.compile()?)))
    }

    async fn build_and_parse(&self, work: &Work) -> Result<(Vec<u8>, f64)> {
        let Work { settings, chunk, reply } = work;
        match self {
            Self::Holdgate(kind) => {
                let request = kind.build_request(MODEL, settings, chunk).await?;
                let score = kind.parse_response(settings, reply).await?.score;
                Ok((request, score.map_err(|failure| anyhow!("{failure:?}"))?))
            }
            Self::Extism(plugin) => {
                let input = [MODEL, settings, chunk].join("\0");
                let request = Plugin::new_from_compiled(plugin)?.call("build", input)?;
                let input = [settings.as_bytes(), &reply.body].join(&0);
                Ok((request, Plugin::new_from_compiled(plugin)?.call("parse", input)?))
            }
        }
    }

    /// The mean over a tenth of a second.
    async fn time(&self, work: &Work) -> Result<Duration> {
        let (start, mut pairs) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(100) {
            self.build_and_parse(work).await?;
            pairs += 1;
        }
        Ok(start.elapsed() / pairs)
    }
}

/// The allocator that holdgate uses, which is not Extism's default.
fn pooled() -> Config {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(64).linear_memory_keep_resident(256 << 10).table_keep_resident(64 << 10);
    let mut config = Config::new();
    config.allocation_strategy(pool);
    config
}

#[tokio::main]
async fn main() -> Result<()> {
    let plugin = std::fs::read(std::env::args_os().nth(1).context("name the Extism plugin")?)?;
    let yesno = Sandbox::with_cache(None)?.load(&Origin::BuiltIn("yesno-logprob"))?;
    let hosts = [
        ("holdgate", Host::Holdgate(yesno)),
        ("Extism", Host::extism(&plugin, Config::new())?),
        ("Extism, pooled", Host::extism(&plugin, pooled())?),
    ];
    let recorded: toml::Table = RECORDED.parse()?;
    let body = recorded["case"][0]["reply"].as_str().context("the case has no reply")?;

    println!("| Chunk | Host | One build and one parse | Times holdgate's |\n|---|---|---|---|");
    for kib in [2, 48] {
        let work = Work {
            settings: serde_json::to_string(&recorded["settings"])?,
            chunk: PROSE.chars().cycle().take(kib << 10).collect(),
            reply: Reply { body: body.into(), headers: Vec::new() },
        };
        let right = hosts[0].1.build_and_parse(&work).await?;
        // The hosts take turns, and each keeps its best round, so that noise favours none.
        let mut best = [Duration::MAX; 3];
        for _ in 0..ROUNDS {
            for ((name, host), best) in hosts.iter().zip(&mut best) {
                ensure!(host.build_and_parse(&work).await? == right, "{name} disagrees");
                *best = host.time(&work).await?.min(*best);
            }
        }
        for ((name, _), time) in hosts.iter().zip(best) {
            println!("| {kib} KiB | {name} | {time:.1?} | {:.1} |", time.div_duration_f64(best[0]));
        }
    }
    Ok(())
}
