//! Carrying a request to a model, and its reply back.

use http::{HeaderMap, HeaderValue, StatusCode, header};
use reqwest::{Client, RequestBuilder};
use url::Url;

use super::{
    CallError, ErrorClass, Guard, GuardConfig,
    local::{self, Classifier, LoadError, LocalError},
};
use crate::{
    kind::Reply,
    outbound::{self, BodyError},
    setting::Invalid,
};

const MAX_REPLY: usize = 1 << 20;

pub(super) enum Transport {
    Http(Server),
    Local(Classifier),
}

impl Transport {
    /// Resolves the key, and contacts nobody.
    pub(super) fn new(config: &GuardConfig) -> Result<Self, Invalid> {
        if let Some(folder) = &config.model_dir {
            let sha256 = config.model_sha256.as_deref();
            return Ok(Self::Local(Classifier::open(folder, &config.model, sha256)));
        }
        let base = config.base_url.as_ref();
        let base = base.ok_or_else(|| Invalid::new("base_url", "name the model's server"))?;
        Server::new(&base.0, config).map(Self::Http)
    }

    /// What tells this model's scores from those of another that has the same name.
    pub(super) fn identity(&self) -> &str {
        match self {
            Self::Http(server) => server.base.as_str(),
            // Until it has a digest it has given no score, and it never takes a second one.
            Self::Local(classifier) => classifier.digest().unwrap_or_default(),
        }
    }

    /// Whether a long prompt could be cut, or a model's name merely echoed.
    pub(super) fn is_remote(&self) -> bool {
        matches!(self, Self::Http(_))
    }

    pub(super) async fn post(&self, path: &str, body: Vec<u8>) -> Result<Reply, CallError> {
        match self {
            Self::Http(server) => {
                let request = server.client.post(server.url(path)).body(body);
                let json = HeaderValue::from_static("application/json");
                server.send(request.header(header::CONTENT_TYPE, json)).await
            }
            Self::Local(classifier) if path == local::PATH => {
                Ok(Reply { body: classifier.answer(&body).await?, headers: Vec::new() })
            }
            Self::Local(_) => Err(LocalError::Request.into()),
        }
    }

    pub(super) async fn get(&self, path: &str) -> Result<Reply, CallError> {
        match self {
            Self::Http(server) => server.send(server.client.get(server.url(path))).await,
            Self::Local(_) => Err(LocalError::Request.into()),
        }
    }
}

impl Guard {
    /// Its local classifier, if it has a `model_dir`.
    pub fn classifier(&self) -> Option<&Classifier> {
        match &self.transport {
            Transport::Http(_) => None,
            Transport::Local(classifier) => Some(classifier),
        }
    }
}

/// Only a missing model is an outage. An optional guard must not excuse what a text can provoke.
impl From<LocalError> for CallError {
    fn from(error: LocalError) -> Self {
        let fault = |fault| Self { fault: Some(fault), ..ErrorClass::Parse.into() };
        match error {
            LocalError::Load(LoadError::Mismatch { .. }) => ErrorClass::ModelMismatch.into(),
            LocalError::Load(_) => Self::ABSENT,
            LocalError::Request => fault("needs_classify_api"),
            LocalError::Inference => fault("inference"),
        }
    }
}

pub(super) struct Server {
    client: Client,
    base: Url,
    key: HeaderMap,
}

impl Server {
    fn new(base: &Url, config: &GuardConfig) -> Result<Self, Invalid> {
        let mut key = HeaderMap::new();
        if let Some(name) = &config.api_key {
            let secret = name.resolve("api_key", config.env_file.as_deref())?;
            key.insert(header::AUTHORIZATION, secret.bearer());
        }
        let client = outbound::client(base).map_err(|error| Invalid::new("base_url", error))?;
        Ok(Self { client, base: base.clone(), key })
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path.split('/'));
        }
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Reply, CallError> {
        let sent = request.headers(self.key.clone()).send().await;
        let response = sent.map_err(|_| ErrorClass::Transport)?;
        if response.status() != StatusCode::OK {
            return Err(CallError::status(response.status().as_u16()));
        }
        // A server that reflects the request's headers must not hand the key to the kind.
        let headers = response.headers().iter().filter(|(name, _)| **name != header::AUTHORIZATION);
        let headers = headers
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
            .collect();
        match outbound::body(response, MAX_REPLY).await {
            Ok(body) => Ok(Reply { body: body.into(), headers }),
            Err(BodyError::TooLong) => Err(ErrorClass::Parse.into()),
            Err(BodyError::Broken) => Err(ErrorClass::Transport.into()),
        }
    }
}
