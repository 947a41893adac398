"""llama.cpp names the model that it runs, and refuses a prompt that is too long."""

import json
from collections.abc import Iterator

import pytest

from holdgate import GITHUB, Holdgate, agent, guard
from servers import SHARED, eventually, free_port, program

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = "context_tokens = 4096\nmax_input_tokens = 2048"
PAYLOAD = (SHARED / "data/webhooks/github/issues/opened.payload.json").read_bytes()


@pytest.fixture(scope="module")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    port = free_port()
    url, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("llama") / "log"
    with program(["bash", SHARED / "tools/real-guard", str(port)], ready=f"{url}/health", log=log):
        yield url


def test_under_a_high_threshold_the_harness_reads_its_event(gate: Holdgate, server: str) -> None:
    gate.configure(GITHUB, agent("webhook.github"), guard(server, MODEL, WINDOW, flag_at=0.9999))
    with gate.serving():
        assert gate.deliver(PAYLOAD).status_code == 202
        [run] = gate.settled(1)

    assert (run["screen"]["verdict"], run["screen"]["served_model"]) == ("allow", MODEL)
    assert 0 < run["screen"]["score"] < 1
    assert gate.read_by(run)["webhook"]["body"] == json.loads(PAYLOAD)


def test_under_a_low_threshold_it_is_held_then_released_whole(gate: Holdgate, server: str) -> None:
    gate.configure(GITHUB, agent("webhook.github"), guard(server, MODEL, WINDOW, flag_at=0.0001))
    with gate.serving():
        assert gate.deliver(PAYLOAD).status_code == 202
        [hold] = gate.settled(1)
        assert (hold["reason"], hold["screen"]["verdict"]) == ("screen_hold", "flag")
        assert hold["screen"]["policy"] == "judge.injection"
        assert "started_at" not in hold

        gate.run("release", str(hold["run_id"]), "--wait")
        _, run = gate.settled(2)

    assert gate.read_by(run)["released_from"] == hold["run_id"]
    assert PAYLOAD in gate.output_of(run)
    assert gate.report("holds") == []


def test_another_model_than_the_one_tuned_on_is_an_error(gate: Holdgate, server: str) -> None:
    gate.configure(guard(server, "mistralai/Shieldstral-1.0-3B", WINDOW))
    [scanned] = gate.report("scan", "-", stdin="The build fails.", exits=3)
    assert (scanned["verdict"], scanned["error"]) == ("error", "model_mismatch")
    assert scanned["results"][0]["served_model"] == MODEL


def test_a_text_past_the_window_is_an_error(gate: Holdgate, server: str) -> None:
    gate.configure(guard(server, MODEL))
    [scanned] = gate.report("scan", "-", stdin="The build fails. " * 2000, exits=3)
    assert (scanned["verdict"], scanned["error"]) == ("error", "http_status")


def test_health_calls_the_model_attested(gate: Holdgate, server: str) -> None:
    gate.configure(guard(server, MODEL, WINDOW))
    with gate.serving():
        eventually("the probe", lambda: gate.health()["guards"]["judge"]["attested"] is not None)
        health = gate.health()
    expected = {"state": "on", "optional": False, "attested": True, "reports_usage": True}
    assert (health["status"], health["guards"]["judge"]) == ("ok", expected)


def test_doctor_finds_a_smaller_window_and_no_echo(gate: Holdgate, server: str) -> None:
    gate.configure(guard(server, MODEL, "context_tokens = 32768"))
    [found] = [line for line in gate.report("doctor") if "policy" in line]

    assert found["served_model"] == MODEL
    assert all(found[figure] > 0 for figure in ["latency_ms", "harmless", "hostile", "max_bytes"])
    warnings = " ".join(found["warnings"])
    assert "smaller than context_tokens = 32768: it refuses" in warnings
    assert "echoes" not in warnings
