//! A daemon in a process of its own, and requests to it.

use std::{
    fs::File,
    process::{Child, Command},
};

use holdgate::{outbound, source::github_signature};
use reqwest::{Client, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Place, RUNTIME, SECRET, eventually};

/// `holdgate serve`, which is killed when this is dropped. It logs to `daemon.log`.
pub struct Daemon {
    child: Child,
    tcp: Client,
    local: Client,
    /// The address for webhooks.
    pub listen: String,
    /// The address for health and the write API.
    pub admin: String,
}

/// A status, and a body that is JSON or else a string.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Self {
        Self::try_to(request).unwrap()
    }

    fn try_to(request: RequestBuilder) -> reqwest::Result<Self> {
        RUNTIME.block_on(async {
            let response = request.send().await?;
            let (status, text) = (response.status().as_u16(), response.text().await?);
            Ok(Self { status, body: serde_json::from_str(&text).unwrap_or(Value::String(text)) })
        })
    }
}

/// The body of a delivery about an issue that says `text`.
pub fn issue(text: &str) -> String {
    let stranger = json!({"login": "stranger"});
    json!({"action": "opened", "issue": {"body": text, "user": stranger}, "sender": stranger})
        .to_string()
}

impl Place {
    pub fn serve(&self) -> Daemon {
        self.serve_with(&mut self.command(&["serve"]))
    }

    pub fn serve_with(&self, command: &mut Command) -> Daemon {
        let log = File::options().append(true).create(true).open(self.path("daemon.log")).unwrap();
        let mut daemon = Daemon {
            child: command.env("HOLDGATE_LOG", "trace").stderr(log).spawn().unwrap(),
            tcp: outbound::builder(false).build().unwrap(),
            local: outbound::builder(false)
                .unix_socket(self.path("state/holdgate.sock"))
                .build()
                .unwrap(),
            listen: String::new(),
            admin: String::new(),
        };
        let health = eventually("the daemon to start", || {
            assert!(daemon.child.try_wait().unwrap().is_none(), "{}", self.read("daemon.log"));
            Reply::try_to(daemon.local.get("http://holdgate/health")).ok()
        });
        [daemon.listen, daemon.admin] =
            ["listen", "admin_listen"].map(|key| health.body[key].as_str().unwrap().into());
        daemon
    }
}

impl Daemon {
    /// Delivers a signed `issues` event to the `github` webhook.
    pub fn deliver(&self, body: impl AsRef<[u8]>) -> Reply {
        Reply::to(self.signed(body.as_ref()).header("x-github-event", "issues"))
    }

    /// A request to the `github` webhook that has only its signature.
    pub fn signed(&self, body: &[u8]) -> RequestBuilder {
        self.hook("github")
            .header("x-hub-signature-256", github_signature(SECRET, body))
            .body(body.to_vec())
    }

    /// A bare request to a webhook.
    pub fn hook(&self, name: &str) -> RequestBuilder {
        self.tcp.post(format!("http://{}/hooks/{name}", self.listen))
    }

    /// A bare POST to the admin address.
    pub fn admin_post(&self, path: &str) -> RequestBuilder {
        self.tcp.post(format!("http://{}{path}", self.admin))
    }

    /// A GET on the socket.
    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.local.get(format!("http://holdgate{path}")))
    }

    /// A POST on the socket.
    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        Reply::to(self.local.post(format!("http://holdgate{path}")).body(body.to_string()))
    }

    pub fn health(&self) -> Value {
        Reply::to(self.tcp.get(format!("http://{}/health", self.admin))).body
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Asks the daemon to stop, and checks that it does so cleanly.
    pub fn stop(mut self) {
        self.signal(Signal::TERM);
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
