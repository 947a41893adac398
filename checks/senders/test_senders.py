"""Deliveries that other people's code has signed or sent, and a receiver that checks ours."""

import json
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from standardwebhooks import Webhook

from holdgate import GITHUB, HOSTILE, ORDINARY, SECRET, Holdgate, agent, issue, signature
from servers import SHARED, eventually, free_port, http, program

HERE = Path(__file__).parent
# Any parser that wrote this out again would change it, and so break its signature.
BODY = f' {{ "type":"issue.opened",\r\n"text" : "{ORDINARY} \\u00e9", "size": 1.50 }}\n'


def webhook(scheme: str) -> str:
    return f"[webhook.{scheme}]\nverify = '{scheme}'\nsecret = '${{SECRET}}'"


def test_octokits_signature_verifies(gate: Holdgate) -> None:
    def send(body: str, signed: str, secret: str = SECRET) -> int:
        sign, env = ["node", str(HERE / "octokit.js")], gate.env | {"SECRET": secret}
        proof = subprocess.check_output(sign, input=signed.encode(), env=env).decode()
        headers = {"x-hub-signature-256": proof, "x-github-event": "issues"}
        return http.post(f"{gate.hooks}/github", content=body, headers=headers).status_code

    gate.configure(GITHUB, agent("webhook.github"))
    with gate.serving():
        assert send(BODY + " ", signed=BODY) == 401
        assert send(BODY, signed=BODY, secret="another") == 401
        assert send(BODY, signed=BODY) == 202
        [run] = gate.settled(1)
    assert gate.read_by(run)["webhook"]["body"] == json.loads(BODY)


def test_standard_webhooks_signature_verifies(gate: Holdgate) -> None:
    def send(body: str, signed: str, age: timedelta = timedelta()) -> int:
        at = datetime.now(UTC) - age
        # While a key is being replaced, a sender signs with both.
        keys = [Webhook("whsec_dGhlIGtleSB0aGF0IGlzIGJlaW5nIHJldGlyZWQ="), Webhook(SECRET)]
        headers = {
            "webhook-id": "msg_1",
            "webhook-timestamp": str(int(at.timestamp())),
            "webhook-signature": " ".join(key.sign("msg_1", at, signed) for key in keys),
        }
        url = f"{gate.hooks}/standard-webhooks"
        return http.post(url, content=body, headers=headers).status_code

    gate.configure(webhook("standard-webhooks"), agent("webhook.standard-webhooks"))
    with gate.serving():
        assert send(BODY + " ", signed=BODY) == 401
        assert send(BODY, signed=BODY, age=timedelta(minutes=6)) == 401
        assert send(BODY, signed=BODY) == 202
        [run] = gate.settled(1)
    delivery = gate.read_by(run)["webhook"]
    assert (delivery["event"], delivery["body"]) == ("issue.opened", json.loads(BODY))


def test_the_mcp_sdks_channel_delivers_across_a_restart(gate: Holdgate) -> None:
    def becomes(state: str) -> None:
        eventually(f"state {state}", lambda: gate.health()["channels"]["queue"]["state"] == state)

    port = free_port()
    url, env = f"http://127.0.0.1:{port}", {"PORT": str(port), "SECRET": SECRET}
    channel = f"[channel.queue]\nurl = '{url}/mcp'\ntoken = '${{SECRET}}'"
    gate.configure(channel, agent("channel.queue"))
    with gate.serving():
        for life in (1, 2):
            becomes("failing")
            with program(
                ["node", HERE / "channel.js"], ready=url, log=gate.folder / "mcp", env=env
            ):
                becomes("on")
                http.post(f"{url}/ping").raise_for_status()
                ordinary = {"content": ORDINARY, "meta": {"life": str(life)}}
                for notification in [ordinary, {"content": HOSTILE}]:
                    http.post(f"{url}/notify", json=notification).raise_for_status()
                *_, run, hold = gate.settled(2 * life)
            assert gate.read_by(run)["channel"] == ordinary
            assert hold["reason"] == "screen_hold"


def test_debians_webhook_accepts_the_forwarded_signature(gate: Holdgate) -> None:
    def hook(name: str, secret: str) -> dict[str, object]:
        header = {"source": "header", "name": "X-Hub-Signature-256"}
        rule = {"type": "payload-hmac-sha256", "secret": secret, "parameter": header}
        return {
            "id": name,
            "trigger-rule": {"match": rule},
            "execute-command": "/bin/sh",
            "pass-arguments-to-command": [
                {"source": "string", "name": "-c"},
                {"source": "string", "name": f'printf %s "$0" >>{gate.folder / name}'},
                {"source": "raw-request-body"},
            ],
            # The reply then waits for the command.
            "include-command-output-in-response": True,
        }

    secrets, port = {"same": SECRET, "other": "another"}, free_port()
    url = f"http://127.0.0.1:{port}"
    (gate.folder / "hooks.json").write_text(json.dumps([hook(*pair) for pair in secrets.items()]))
    forward = "[harness.{0}]\ntriggers = ['webhook.github']\nforward = '{1}/hooks/{0}'"
    gate.configure(
        GITHUB, forward.format("same", url), forward.format("other", url), "timeout='2s'"
    )

    receiver = ["webhook", "-hooks", "hooks.json", "-ip", "127.0.0.1", "-port", str(port)]
    with program(receiver, ready=url, log=gate.folder / "receiver"), gate.serving():
        gate.deliver(issue(HOSTILE))
        gate.deliver(BODY.encode())
        other, same = sorted(gate.settled(4)[2:], key=lambda run: run["harness"])

    assert (same["state"], same["http_status"]) == ("succeeded", 200)
    assert (gate.folder / "same").read_bytes() == BODY.encode()
    assert other["reason"] == "undeliverable"
    assert not (gate.folder / "other").exists()


def test_every_real_payload_is_accepted_and_allowed(gate: Holdgate) -> None:
    forges = ["gitea", "github", "gitlab"]
    gate.configure(*map(webhook, forges), agent(*(f"webhook.{forge}" for forge in forges)))
    corpus = SHARED / "data/webhooks"
    assert sorted(folder.name for folder in corpus.iterdir()) == forges

    sent = {}
    with gate.serving():
        for path in sorted(corpus.rglob("*.json")):
            forge, body = path.relative_to(corpus).parts[0], path.read_bytes()
            proof = {
                "gitea": {"x-gitea-signature": signature(body)},
                "github": {"x-hub-signature-256": f"sha256={signature(body)}"},
                "gitlab": {"x-gitlab-token": SECRET},
            }
            reply = http.post(f"{gate.hooks}/{forge}", content=body, headers=proof[forge])
            assert (reply.status_code, reply.json()["decision"]) == (202, "fired"), path
            sent[reply.json()["event_id"]] = path
        runs = gate.settled(len(sent))

    assert {run["source"] for run in runs} == {f"webhook.{forge}" for forge in forges}
    assert [sent[run["event_id"]] for run in runs if run["screen"]["verdict"] != "allow"] == []
    for run in runs:
        assert sent[run["event_id"]].read_bytes() in gate.output_of(run)
