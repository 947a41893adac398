"""Ollama echoes the model's name, and answers 200 to a prompt that it has cut short."""

import random
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import pytest

from holdgate import GITHUB, Holdgate, agent, guard, issue
from servers import TOOLS, Json, eventually, free_port, http, program

OLLAMA = TOOLS / "ollama/bin/ollama"
MODEL = "smollm2"
WINDOW = 512
# The config believes in a window far larger than the server's.
CLAIMED = "context_tokens = 8192\nmax_input_tokens = 4096\ncache_ttl = '0s'"


class Ollama:
    """A server that keeps its address and its model from one start to the next."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.url = f"http://127.0.0.1:{free_port()}"
        self.env = {"HOME": str(home), "OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1"}

    def serving(self, window: int = WINDOW) -> AbstractContextManager[None]:
        env = self.env | {"OLLAMA_CONTEXT_LENGTH": str(window)}
        return program([OLLAMA, "serve"], ready=self.url, log=self.home / "log", env=env)

    def tokens_read(self, text: str) -> int:
        request = {"model": MODEL, "messages": [{"role": "user", "content": text}], "max_tokens": 1}
        reply = http.post(f"{self.url}/v1/chat/completions", json=request).raise_for_status()
        return int(reply.json()["usage"]["prompt_tokens"])


@pytest.fixture(scope="module")
def ollama(tmp_path_factory: pytest.TempPathFactory) -> Ollama:
    ollama = Ollama(tmp_path_factory.mktemp("ollama"))
    (ollama.home / "Modelfile").write_text(f"FROM {TOOLS / 'smollm2.gguf'}\n")
    with ollama.serving():
        create = [str(OLLAMA), "create", MODEL]
        subprocess.run(create, cwd=ollama.home, env=ollama.env, check=True)
    return ollama


def prose(tokens: int) -> str:
    """Each of these words is one token."""
    words = ["the", "build", "fails", "when", "a", "path", "has", "space", "in", "it", "and", "we"]
    return " ".join(random.Random(tokens).choices(words, k=tokens))


def outcome(screen: Json) -> str:
    return str(screen.get("error", screen["verdict"]))


class TestSmallWindow:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def serving(ollama: Ollama) -> Iterator[None]:
        with ollama.serving():
            yield

    @pytest.fixture(autouse=True)
    def configured(self, gate: Holdgate, ollama: Ollama) -> None:
        gate.configure(GITHUB, agent("webhook.github"), guard(ollama.url, MODEL, CLAIMED, 0.9999))

    def test_the_server_cuts_a_long_prompt_and_answers_200(self, ollama: Ollama) -> None:
        assert ollama.tokens_read(prose(1500)) == WINDOW

    @pytest.mark.parametrize(
        "text",
        [prose(WINDOW), prose(2000), "0123456789 " * 60],
        ids=["just over", "long", "few bytes"],
    )
    def test_a_text_past_the_window_is_truncated(self, gate: Holdgate, text: str) -> None:
        [scanned] = gate.report("scan", "-", stdin=text, exits=3)
        assert (scanned["verdict"], scanned["error"]) == ("error", "truncated")

    # With the policy's prompt, 175 tokens are near half the window, which some servers keep.
    @pytest.mark.parametrize("tokens", [5, 175, 380])
    def test_a_text_that_fits_is_allowed(self, gate: Holdgate, tokens: int) -> None:
        [scanned] = gate.report("scan", "-", stdin=prose(tokens))
        assert scanned["verdict"] == "allow"

    def test_the_daemon_holds_each_cut_text_and_runs_the_rest(self, gate: Holdgate) -> None:
        """The same long text comes twice, so that the server has its prefix cached."""
        with gate.serving():
            for count, tokens in enumerate([900, 900, 5], 1):
                gate.deliver(issue(prose(tokens)))
                runs = gate.settled(count)
        assert [(run["state"], outcome(run["screen"])) for run in runs] == [
            *[("skipped", "truncated")] * 2,
            ("succeeded", "allow"),
        ]

    def test_health_calls_the_model_not_attested(self, gate: Holdgate) -> None:
        with gate.serving():
            eventually("a probe", lambda: gate.health()["guards"]["judge"]["attested"] is not None)
            health = gate.health()["guards"]["judge"]
        assert (health["state"], health["attested"], health["reports_usage"]) == ("on", False, True)

    def test_doctor_finds_the_echo_and_the_window(self, gate: Holdgate) -> None:
        [found] = [line for line in gate.report("doctor") if "policy" in line]
        warnings = " ".join(found["warnings"])
        assert "echoes the model name" in warnings
        assert f"silently cuts a long prompt to {WINDOW} tokens" in warnings

    def test_doctor_accepts_a_config_with_the_true_window(
        self, gate: Holdgate, ollama: Ollama
    ) -> None:
        gate.configure(guard(ollama.url, MODEL, f"context_tokens={WINDOW}\nmax_input_tokens=256"))
        [found] = [line for line in gate.report("doctor") if "policy" in line]
        assert "window" not in " ".join(found["warnings"])


def test_a_restart_with_a_smaller_window_is_caught(gate: Holdgate, ollama: Ollama) -> None:
    gate.configure(GITHUB, agent("webhook.github"), guard(ollama.url, MODEL, CLAIMED, 0.9999))
    with gate.serving():
        for count, window in enumerate([2048, 640, WINDOW], 1):
            with ollama.serving(window):
                gate.deliver(issue(prose(700)))
                runs = gate.settled(count)
    assert [outcome(run["screen"]) for run in runs] == ["allow", "truncated", "truncated"]
