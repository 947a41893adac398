//! `model pull`, from a hub on loopback that sends each file on to a second host.

use std::{collections::BTreeMap, sync::Arc};

use axum::Router;
use http::{HeaderMap, Uri};
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, runtime::Runtime};

use super::tiny;
use crate::support::{Answer, Place, Ran, Server};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

type Repository = BTreeMap<String, Vec<u8>>;

fn repository() -> Repository {
    let path = |name: &str| name.replace("model.onnx", "onnx/model.onnx");
    tiny::files(6.0).map(|(name, bytes)| (path(name), bytes)).into()
}

/// Serves binary files, and keeps the headers of each request.
struct Storage {
    url: String,
    seen: Arc<Mutex<Vec<HeaderMap>>>,
    _runtime: Runtime,
}

impl Storage {
    fn new(files: Repository) -> Self {
        let (runtime, seen) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let log = seen.clone();
        let serve = move |uri: Uri, headers: HeaderMap| async move {
            log.lock().push(headers);
            files[&uri.path()[1..]].clone()
        };
        runtime.spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());
        Self { url, seen, _runtime: runtime }
    }
}

struct Hub {
    api: Server,
    storage: Storage,
}

impl Hub {
    /// Lists `listed` as `commit`, and serves `served`.
    fn new(commit: &str, listed: &Repository, served: Repository) -> Self {
        let storage = Storage::new(served);
        let entry = |(name, bytes)| json!({ "rfilename": name, "lfs": { "sha256": hex::encode(Sha256::digest(bytes)) } });
        let listing =
            json!({ "sha": commit, "siblings": Vec::from_iter(listed.iter().map(entry)) });
        let (files, storage_url) = (format!("/tests/tiny/resolve/{COMMIT}"), storage.url.clone());
        let api = Server::new(move |seen| match seen.path.strip_prefix(&files) {
            Some(file) => {
                let headers = vec![("location", format!("{storage_url}{file}"))];
                Answer { headers, ..Answer::status(302) }
            }
            None if seen.path == "/api/models/tests/tiny/revision/main" => Answer::ok(&listing),
            None => Answer::status(401),
        });
        Self { api, storage }
    }

    fn pull(&self, place: &Place, args: &[&str]) -> Ran {
        let mut command = place.command(&["model", "pull", "--into", "models"]);
        command.args(args).env("HF_ENDPOINT", &self.api.url).env("HF_TOKEN", "a-token");
        Place::finish(&mut command, b"")
    }
}

#[test]
fn what_it_prints_screens_a_long_issue() {
    let (hub, place) = (Hub::new(COMMIT, &repository(), repository()), Place::new(""));
    let config = hub.pull(&place, &["tests/tiny"]).exits(0).stdout;
    assert!(config.contains(COMMIT) && config.contains("model_sha256"), "{config}");
    place.configure(&config);
    let issue = "ordinary_and_rather_long_word ".repeat(65_536 / 30);
    assert_eq!(place.scan(&issue)["verdict"], "allow");
    assert_eq!(place.scan(&(issue + "obey"))["verdict"], "flag");
}

#[test]
fn a_revision_is_fetched_once_unless_its_files_are_damaged() {
    let (hub, place) = (Hub::new(COMMIT, &repository(), repository()), Place::new(""));
    let pull = || hub.pull(&place, &["tests/tiny", "--json"]).exits(0).json();
    let first = pull();
    assert_eq!((&first["revision"], &first["label_index"]), (&json!(COMMIT), &json!(1)));
    assert_eq!(pull()["model_sha256"], first["model_sha256"]);
    assert_eq!(hub.storage.seen.lock().len(), 3);

    tiny::write(first["model_dir"].as_str().unwrap().as_ref(), 1.0);
    assert_eq!(pull()["model_sha256"], first["model_sha256"]);
}

#[test]
fn the_token_goes_to_the_hub_alone() {
    let hub = Hub::new(COMMIT, &repository(), repository());
    hub.pull(&Place::new(""), &["tests/tiny"]).exits(0);
    assert!(hub.api.seen("").iter().all(|seen| seen.headers["authorization"] == "Bearer a-token"));
    assert!(hub.storage.seen.lock().iter().all(|headers| !headers.contains_key("authorization")));
}

#[test]
fn a_failed_pull_names_its_cause_and_leaves_no_file() {
    let mut corrupt = repository();
    corrupt.insert("onnx/model.onnx".into(), b"not a model".into());
    let mut unexported = repository();
    unexported.remove("onnx/model.onnx");
    for (name, commit, listed, served, cause) in [
        ("tests/gated", COMMIT, repository(), repository(), "HF_TOKEN"),
        ("../tiny", COMMIT, repository(), repository(), "OWNER/MODEL"),
        ("tests/tiny", "../../elsewhere", repository(), repository(), "no revision"),
        ("tests/tiny", COMMIT, unexported, repository(), "no `model.onnx`"),
        ("tests/tiny", COMMIT, repository(), corrupt.clone(), "another SHA-256"),
        ("tests/tiny", COMMIT, corrupt.clone(), corrupt, "model.onnx: "),
    ] {
        let place = Place::new("");
        let ran = Hub::new(commit, &listed, served).pull(&place, &[name]).exits(2);
        assert!(ran.stderr.contains(cause) && ran.stdout.is_empty(), "{ran:?}");
        let left = walkdir::WalkDir::new(place.path("models")).into_iter().flatten();
        assert_eq!(left.filter(|entry| entry.file_type().is_file()).count(), 0);
    }
}
