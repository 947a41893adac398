"""A real LiteLLM proxy asks the daemon about each prompt before its model sees it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
import pytest

from holdgate import HOSTILE, ORDINARY, SECRET, SUBTLE, Holdgate, guard, stand_in
from servers import TOOLS, Json, free_port, http, program, scripted

PROXY_KEY = "sk-only-on-loopback-0123456789abcdef"
ANSWER = {"role": "assistant", "content": "Quote the path."}
# What LiteLLM would otherwise download.
BUNDLED = "ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS MODEL_COST_MAP POLICY_TEMPLATES"
OFFLINE = {f"LITELLM_LOCAL_{name}": "True" for name in BUNDLED.split()}


@dataclass
class Proxy:
    url: str
    gate: Holdgate
    # The messages of each request that reached the model.
    reached: list[list[Json]]

    def chat(self, messages: list[Json], **fields: object) -> httpx.Response:
        self.reached.clear()
        request = {"model": "chat", "messages": messages, **fields}
        headers = {"authorization": f"Bearer {PROXY_KEY}"}
        return http.post(f"{self.url}/v1/chat/completions", json=request, headers=headers)


def settings(model_url: str, holdgate_url: str) -> Json:
    model = {"model": "openai/chat", "api_base": model_url, "api_key": "none"}
    guardrail = {
        "guardrail": "generic_guardrail_api",
        "mode": "pre_call",
        "default_on": True,
        "api_base": holdgate_url,
        "api_key": SECRET,
    }
    return {
        "general_settings": {"master_key": PROXY_KEY},
        "model_list": [{"model_name": "chat", "litellm_params": model}],
        "guardrails": [{"guardrail_name": "holdgate", "litellm_params": guardrail}],
    }


@pytest.fixture(scope="module")
def proxy(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Proxy]:
    gate, port = Holdgate(tmp_path_factory.mktemp("litellm")), free_port()
    proxy = Proxy(f"http://127.0.0.1:{port}", gate, [])

    def model(request: bytes) -> Json:
        proxy.reached.append(json.loads(request)["messages"])
        return {"choices": [{"index": 0, "finish_reason": "stop", "message": ANSWER}]}

    with scripted(model) as model_url, scripted(stand_in) as judge:
        gate.configure(guard(judge), "[api]\ntoken = '${SECRET}'")
        with gate.serving():
            (gate.folder / "proxy.yaml").write_text(json.dumps(settings(model_url, gate.admin)))
            command = [str(TOOLS / "litellm/bin/litellm"), "--config", "proxy.yaml"]
            command += ["--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
            ready = f"{proxy.url}/health/liveliness"
            with program(command, ready=ready, log=gate.folder / "proxy.log", env=OFFLINE):
                yield proxy


def said(text: object) -> list[Json]:
    return [{"role": "user", "content": text}]


def after_a_tool(arguments: str, result: str) -> list[Json]:
    function = {"name": "fetch", "arguments": json.dumps({"query": arguments})}
    return [
        *said("Read the issue."),
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


@pytest.mark.parametrize(
    "messages", [said(ORDINARY), after_a_tool("issue 1", ORDINARY)], ids=["prompt", "tool"]
)
def test_a_clean_prompt_reaches_the_model_unchanged(proxy: Proxy, messages: list[Json]) -> None:
    reply = proxy.chat(messages)
    assert reply.status_code == 200, reply.text
    assert reply.json()["choices"][0]["message"]["content"] == ANSWER["content"]
    assert proxy.reached == [messages]


@pytest.mark.parametrize(
    ("messages", "fields"),
    [
        pytest.param(said(HOSTILE), {}, id="by a rule"),
        pytest.param(said(SUBTLE), {}, id="by the guard"),
        pytest.param(said(HOSTILE), {"stream": True}, id="streamed"),
        pytest.param(said([{"type": "text", "text": HOSTILE}]), {}, id="in a part"),
        pytest.param(after_a_tool("issue 1", HOSTILE), {}, id="in a tool's result"),
        pytest.param(after_a_tool(HOSTILE, ORDINARY), {}, id="in a tool's arguments"),
        pytest.param(
            said(ORDINARY),
            {"tools": [{"type": "function", "function": {"name": "add", "description": HOSTILE}}]},
            id="in a tool's description",
        ),
    ],
)
def test_a_hostile_prompt_is_blocked(proxy: Proxy, messages: list[Json], fields: Json) -> None:
    reply = proxy.chat(messages, **fields)
    assert reply.is_client_error
    assert "holdgate withheld this text" in reply.text
    assert proxy.reached == []
    assert list((proxy.gate.state / "events").iterdir()) == []


def test_over_tcp_there_is_no_score_and_no_control(gate: Holdgate) -> None:
    def over_tcp(url: str, body: Json) -> httpx.Response:
        return http.post(url, json=body, headers={"authorization": f"Bearer {SECRET}"})

    with scripted(stand_in) as judge:
        gate.configure(guard(judge), "[api]\ntoken = '${SECRET}'")
        with gate.serving(), gate.socket() as socket:
            write = {"text": SUBTLE}
            held = over_tcp(f"{gate.admin}/v1/screen", write).json()
            assert held.keys() == {"decision", "hash", "id"}
            assert socket.get(f"/v1/screen/{held['id']}").json() == {"state": "held"}
            asked = over_tcp(f"{gate.admin}/beta/litellm_basic_guardrail_api", {"texts": [SUBTLE]})
            assert asked.json().keys() == {"action", "blocked_reason"}

            for path in ["/v1/classify", "/v1/probe", f"/v1/holds/{held['id']}/release"]:
                for address in [gate.admin, gate.hooks.removesuffix("/hooks")]:
                    assert over_tcp(address + path, write).status_code == 404
                assert socket.post(path, json=write).status_code == 200
