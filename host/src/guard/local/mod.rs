//! A sequence classifier that runs in this process, and answers the `classify` wire format.
//!
//! The model follows its folder: it loads at the first call, goes when its files do, and comes back
//! with them. The first digest that it has is the only one that it answers under.

#[cfg_attr(not(feature = "local-classifier"), path = "no_engine.rs")]
mod engine;
mod error;
mod files;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::json;

pub use engine::Model;
pub use error::{LoadError, LocalError};
pub use files::{CONFIG, Files, TOKENIZER, WEIGHTS};

/// The one path that it answers.
pub const PATH: &str = "classify";

/// Whether this build can run a model.
pub const COMPILED_IN: bool = cfg!(feature = "local-classifier");

/// The model in one folder.
pub struct Classifier {
    name: String,
    folder: Arc<Folder>,
    /// One window takes every core, so calls take turns, a window at a time.
    turn: Arc<tokio::sync::Mutex<()>>,
    windows: Arc<AtomicU64>,
}

impl Classifier {
    /// Touches no file, and so cannot fail.
    pub fn open(model_dir: &Path, name: &str, sha256: Option<&str>) -> Self {
        let digest = sha256.map(str::to_ascii_lowercase).map(OnceLock::from).unwrap_or_default();
        let folder = Folder { path: model_dir.to_owned(), digest, last: Default::default() };
        Self {
            name: name.to_owned(),
            folder: Arc::new(folder),
            turn: Arc::default(),
            windows: Arc::default(),
        }
    }

    /// The digest that its files must have: the pinned one, else that of the first model loaded.
    pub fn digest(&self) -> Option<&str> {
        self.folder.digest.get().map(String::as_str)
    }

    /// Whether the last call found a usable model.
    pub fn is_loaded(&self) -> bool {
        matches!(*self.folder.last.lock(), Some(Attempt { model: Ok(_), .. }))
    }

    /// Why the last call found no usable model.
    pub fn problem(&self) -> Option<LoadError> {
        self.folder.last.lock().as_ref()?.model.clone().err()
    }

    /// How many windows it has begun to score.
    pub fn windows(&self) -> u64 {
        self.windows.load(Relaxed)
    }

    /// Answers a `classify` request. Each class gets its highest probability in any window, so
    /// those of a long text can sum to more than one. A dropped call starts no further window.
    pub async fn answer(&self, request: &[u8]) -> Result<Vec<u8>, LocalError> {
        #[derive(Deserialize)]
        struct Request {
            input: String,
        }
        let Request { input } = serde_json::from_slice(request).map_err(|_| LocalError::Request)?;

        let folder = self.folder.clone();
        let prepare = move || {
            let model = folder.model()?;
            Ok((model.windows(&input)?, model))
        };
        let (windows, model) = self.in_turn(prepare).await?;
        let tokens: usize = windows.iter().map(Vec::len).sum();

        let mut probs = vec![0.0f32; model.labels().len()];
        for window in windows {
            let (model, count) = (model.clone(), self.windows.clone());
            let score = move || {
                count.fetch_add(1, Relaxed);
                model.score(&window)
            };
            for (highest, probability) in probs.iter_mut().zip(self.in_turn(score).await?) {
                *highest = highest.max(probability);
            }
        }

        let top = model.labels().iter().zip(&probs).max_by(|a, b| a.1.total_cmp(b.1));
        let label = top.map(|(label, _)| label);
        let reply = json!({
            "model": self.name,
            "data": [{ "index": 0, "label": label, "probs": probs, "num_classes": probs.len() }],
            "usage": { "prompt_tokens": tokens, "completion_tokens": 0, "total_tokens": tokens },
        });
        Ok(reply.to_string().into_bytes())
    }

    /// The turn goes with the work, so work that its caller has left still counts against it.
    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, LocalError> + Send + 'static,
    ) -> Result<T, LocalError> {
        let turn = self.turn.clone().lock_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        done.await.unwrap_or(Err(LocalError::Inference))
    }
}

struct Folder {
    path: PathBuf,
    digest: OnceLock<String>,
    last: parking_lot::Mutex<Option<Attempt>>,
}

/// What came of loading the files as they stood.
struct Attempt {
    /// None if they could not be read, which is worth trying again.
    files: Option<Files>,
    model: Result<Arc<Model>, LoadError>,
}

impl Folder {
    /// The model that the files now hold. Blocks, and is called only in turn.
    fn model(&self) -> Result<Arc<Model>, LoadError> {
        let files = Files::find(&self.path);
        if let (Ok(now), Some(Attempt { files: Some(then), model })) = (&files, &*self.last.lock())
            && now == then
        {
            return model.clone();
        }
        // The old model goes first, so that two are never in memory.
        let old_problem = self.last.lock().take().and_then(|attempt| attempt.model.err());
        let model = files.as_ref().map_err(Clone::clone).and_then(|files| self.load(files));
        if let Err(problem) = &model
            && old_problem.as_ref() != Some(problem)
        {
            tracing::warn!("the local classifier is unusable: {problem}");
        }
        let files = files.ok().filter(|_| !matches!(model, Err(LoadError::Unreadable { .. })));
        *self.last.lock() = Some(Attempt { files, model: model.clone() });
        model
    }

    fn load(&self, files: &Files) -> Result<Arc<Model>, LoadError> {
        let model = Model::load(files)?;
        let expected = self.digest.get_or_init(|| model.digest().to_owned());
        if model.digest() != expected {
            let (expected, found) = (expected.clone(), model.digest().to_owned());
            return Err(LoadError::Mismatch { expected, found });
        }
        Ok(Arc::new(model))
    }
}
