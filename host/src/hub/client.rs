//! The two requests that we make of a hub: a model's listing, and one of its files.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use indicatif::ProgressBar;
use reqwest::{Client, NoProxy, Proxy, Response, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use super::PullError;
use crate::outbound;

/// How long a connection may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);

/// A model's name on the hub, `OWNER/MODEL`. It is safe as a relative path.
#[derive(Clone, Debug)]
pub struct Name(String);

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match name.split_once('/') {
            Some((owner, model)) if is_part(owner) && is_part(model) => Ok(Self(name.to_owned())),
            _ => Err("write the name as the hub does: OWNER/MODEL"),
        }
    }
}

impl Name {
    /// The name as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// One revision of a model.
#[derive(Deserialize)]
pub(super) struct Listing {
    pub sha: String,
    siblings: Vec<Entry>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    rfilename: String,
    /// Only large files have their SHA-256 listed.
    lfs: Option<Large>,
}

#[derive(Deserialize)]
struct Large {
    sha256: String,
}

impl Listing {
    /// An export's own copy of a file comes first.
    pub fn find(&self, file: &str) -> Option<&Entry> {
        let at = |path: &str| self.siblings.iter().find(|entry| entry.rfilename == path);
        at(&format!("onnx/{file}")).or_else(|| at(file))
    }
}

impl Entry {
    pub fn matches_file(&self, path: &Path) -> bool {
        std::fs::read(path).is_ok_and(|bytes| self.matches(&Sha256::digest(bytes)))
    }

    fn matches(&self, digest: &[u8]) -> bool {
        self.lfs.as_ref().is_none_or(|listed| listed.sha256 == hex::encode(digest))
    }
}

/// The Hugging Face hub, or a mirror of it.
pub struct Hub {
    client: Client,
    endpoint: Url,
    token: Option<SecretString>,
}

impl Hub {
    /// Unlike a guard's client, this one follows redirects and obeys `HTTPS_PROXY`: it
    /// carries no screened text, and the token is not passed on to another host.
    pub fn new(endpoint: Url, token: Option<SecretString>) -> Result<Self, PullError> {
        let mut client = outbound::builder(true)
            .redirect(redirect::Policy::default())
            .connect_timeout(PATIENCE)
            .read_timeout(PATIENCE);
        let proxies = ["HTTPS_PROXY", "https_proxy"].into_iter().flat_map(env::var);
        for proxy in proxies.filter(|proxy| !proxy.is_empty()) {
            client = client.proxy(Proxy::https(proxy)?.no_proxy(NoProxy::from_env()));
        }
        Ok(Self { client: client.build()?, endpoint, token })
    }

    pub(super) async fn list(&self, name: &Name, revision: &str) -> Result<Listing, PullError> {
        let path = ["api", "models"].into_iter().chain(name.0.split('/'));
        let mut url = self.url(path.chain(["revision", revision]));
        url.set_query(Some("blobs=true"));
        let listing = serde_json::from_slice::<Listing>(&self.get(url).await?.bytes().await?).ok();
        // The revision becomes a folder's name.
        let is_commit = |sha: &str| sha.len() >= 40 && sha.bytes().all(|b| b.is_ascii_hexdigit());
        listing.filter(|listing| is_commit(&listing.sha)).ok_or(PullError::NoRevision)
    }

    pub(super) async fn fetch(
        &self,
        name: &Name,
        commit: &str,
        entry: &Entry,
        to: &Path,
        progress: &ProgressBar,
    ) -> Result<(), PullError> {
        let path = name.0.split('/').chain(["resolve", commit]).chain(entry.rfilename.split('/'));
        let mut response = self.get(self.url(path)).await?;
        progress.reset();
        progress.set_length(response.content_length().unwrap_or(0));

        let store = |error| PullError::Store(to.to_owned(), error);
        let mut file = File::create(to).map_err(store)?;
        let mut digest = Sha256::new();
        while let Some(piece) = response.chunk().await? {
            file.write_all(&piece).map_err(store)?;
            digest.update(&piece);
            progress.inc(piece.len() as u64);
        }
        if !entry.matches(&digest.finalize()) {
            return Err(PullError::Damaged(entry.rfilename.clone()));
        }
        file.sync_all().map_err(store)
    }

    fn url<'a>(&self, path: impl Iterator<Item = &'a str>) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    async fn get(&self, url: Url) -> Result<Response, PullError> {
        let mut request = self.client.get(url.clone());
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        let response = request.send().await?;
        match response.status().as_u16() {
            status @ (401 | 403 | 404) => Err(PullError::Refused { status, url: url.into() }),
            _ => Ok(response.error_for_status()?),
        }
    }
}
