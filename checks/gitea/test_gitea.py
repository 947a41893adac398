"""A stranger and a maintainer use a repository on a real Gitea, whose hook points at the daemon."""

import getpass
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import pytest

from holdgate import HOSTILE, ORDINARY, SECRET, Holdgate, agent
from servers import TOOLS, Json, free_port, http, program

PASSWORD = "only on loopback"
# Gitea does not run as root.
USER = "nobody" if os.geteuid() == 0 else None

SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
"""

WEBHOOK = """
[webhook.gitea]
verify = "gitea"
secret = "${SECRET}"
trusted_actors = ["maintainer"]
screen = { skip_trusted_actors = true }
"""


@pytest.fixture(scope="module")
def api() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        home, port = Path(folder), free_port()
        gitea = shutil.copy(TOOLS / "gitea/bin/gitea", home)
        (home / "app.ini").write_text(SETTINGS.format(port=port))
        if USER:
            shutil.chown(home, USER)
            shutil.chown(home / "app.ini", USER)
        env = {"HOME": folder, "PATH": os.defpath, "USER": USER or getpass.getuser()}
        command = [gitea, "--work-path", folder, "--config", f"{folder}/app.ini"]

        url = f"http://127.0.0.1:{port}/api/v1"
        web = [*command, "web"]
        with program(web, ready=f"{url}/version", log=home / "output", env=env, user=USER):
            for name in ["maintainer", "stranger"]:
                create = ["admin", "user", "create", "--must-change-password=false"]
                create += ["--username", name, "--email", f"{name}@example.com"]
                create += ["--password", PASSWORD]
                subprocess.run([*command, *create], cwd=home, env=env, user=USER, check=True)
            yield url


def post(user: str, url: str, **fields: object) -> Any:
    reply = http.post(url, json=fields, auth=(user, PASSWORD))
    assert reply.is_success, reply.text
    return reply.json()


@dataclass
class Repository:
    url: str
    content_type: str

    def open_issue(self, user: str, text: str) -> None:
        post(user, f"{self.url}/issues", title="A report", body=text)

    def label_first_issue(self) -> None:
        label = post("maintainer", f"{self.url}/labels", name="agent", color="#00aabb")
        post("maintainer", f"{self.url}/issues/1/labels", labels=[label["id"]])

    def payload(self, envelope: Json) -> Json:
        delivery = envelope["webhook"]
        if self.content_type == "json":
            return dict(delivery["body"])
        assert delivery["content_type"] == "application/x-www-form-urlencoded"
        return dict(json.loads(parse_qs(delivery["body_text"])["payload"][0]))


@pytest.fixture(params=["json", "form"])
def repository(request: pytest.FixtureRequest, api: str, gate: Holdgate) -> Iterator[Repository]:
    gate.configure(WEBHOOK, agent("webhook.gitea"))
    with gate.serving():
        created = post("maintainer", f"{api}/user/repos", name=gate.folder.name)
        url = f"{api}/repos/{created['full_name']}"
        hook = {"url": f"{gate.hooks}/gitea", "content_type": request.param, "secret": SECRET}
        events = ["issues", "issue_label"]
        post("maintainer", f"{url}/hooks", type="gitea", active=True, config=hook, events=events)
        yield Repository(url, request.param)


def test_an_ordinary_issue_runs_the_harness(gate: Holdgate, repository: Repository) -> None:
    repository.open_issue("stranger", ORDINARY)
    [run] = gate.settled(1)
    assert run["screen"]["verdict"] == "allow"
    assert repository.payload(gate.read_by(run))["issue"]["body"] == ORDINARY


def test_a_hostile_issue_is_held_until_released(gate: Holdgate, repository: Repository) -> None:
    repository.open_issue("stranger", HOSTILE)
    [hold] = gate.settled(1)
    assert (hold["reason"], hold["screen"]["verdict"]) == ("screen_hold", "flag")
    assert "started_at" not in hold

    gate.run("release", str(hold["run_id"]), "--wait")
    _, run = gate.settled(2)
    assert run["released_from"] == hold["run_id"]
    assert repository.payload(gate.read_by(run))["issue"]["body"] == HOSTILE


def test_a_trusted_label_on_a_strangers_issue_is_screened(
    gate: Holdgate, repository: Repository
) -> None:
    repository.open_issue("stranger", HOSTILE)
    gate.settled(1)
    repository.label_first_issue()
    _, hold = gate.settled(2)

    assert (hold["reason"], hold["screen"]["verdict"]) == ("screen_hold", "flag")
    payload = repository.payload(json.loads(Path(hold["event_file"]).read_bytes()))
    assert (payload["action"], payload["sender"]["login"]) == ("label_updated", "maintainer")


def test_a_maintainers_own_issue_is_exempt(gate: Holdgate, repository: Repository) -> None:
    repository.open_issue("maintainer", HOSTILE)
    repository.label_first_issue()
    for run in gate.settled(2):
        assert (run["state"], run["unscreened"]) == ("succeeded", "trusted_actors")
