"""What holdgate writes in a standard format, read by that format's own validator."""

import json
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from openapi_spec_validator import validate
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from holdgate import GITHUB, HOSTILE, ORDINARY, SUBTLE, Holdgate, agent, guard, issue, stand_in
from servers import Json, http, scripted

ROOT = Path(__file__).parents[2]
SARIF = ROOT / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"


def results_of(sarif: str) -> list[Json]:
    log = json.loads(sarif)
    formats = jsonschema.FormatChecker(["uri", "uri-reference", "date-time"])
    jsonschema.validate(log, json.loads(SARIF.read_bytes()), format_checker=formats)
    [run] = log["runs"]
    rules = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert {result["ruleId"] for result in run["results"]} == rules
    return list(run["results"])


def path_of(result: Json) -> str:
    return unquote(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])


def test_sarif_with_no_result_is_valid(gate: Holdgate) -> None:
    assert results_of(gate.run("scan", "--sarif", "-", stdin=ORDINARY)) == []


@pytest.mark.parametrize("is_absolute", [False, True], ids=["relative", "absolute"])
def test_sarif_of_findings_scores_and_errors_is_valid(gate: Holdgate, is_absolute: bool) -> None:
    files = {
        "a rule: 100% é #1?.md": HOSTILE.encode(),
        "body.json": issue(HOSTILE),
        "scored.txt": SUBTLE.encode(),
        "too-large.txt": b"word " * 1000,
    }
    (folder := gate.folder / "texts").mkdir()
    for name, content in (files | {"ordinary.txt": ORDINARY.encode()}).items():
        (folder / name).write_bytes(content)

    with scripted(stand_in) as judge:
        gate.configure(guard(judge, keys="max_input_tokens = 256\nmax_chunks = 1"))
        sarif = gate.run("scan", "--sarif", str(folder) if is_absolute else "texts", exits=1)

    prefix = f"file://{folder}" if is_absolute else "texts"
    assert set(map(path_of, results_of(sarif))) == {f"{prefix}/{name}" for name in files}


def scrape(gate: Holdgate) -> dict[tuple[str, ...], float]:
    """Each sample, by its name and then its labels' values in the order of the labels' names."""
    reply = http.get(f"{gate.admin}/metrics")
    assert reply.headers["content-type"].startswith("application/openmetrics-text; version=1.0.0")
    samples = {}
    for family in text_string_to_metric_families(reply.text):
        for sample in family.samples:
            values = (value for _, value in sorted(sample.labels.items()))
            samples[sample.name.removeprefix("holdgate_"), *values] = sample.value
    return samples


def test_metrics_parse_as_openmetrics_and_count_what_happened(gate: Holdgate) -> None:
    with scripted(stand_in) as judge:
        limits = "max_input_tokens = 256\nmax_chunks = 1"
        gate.configure(GITHUB, agent("webhook.github"), guard(judge, keys=limits))
        with gate.serving():
            assert scrape(gate)["open_holds",] == 0
            for count, text in enumerate([ORDINARY, SUBTLE, "word " * 1000, ORDINARY], 1):
                gate.deliver(issue(text))
                gate.settled(count)
            samples = scrape(gate)

    verdicts = ("verdicts_total", "webhook", "enforce", "webhook.github")
    expected = {
        (*verdicts, "allow"): 2,
        (*verdicts, "flag"): 1,
        (*verdicts, "error"): 1,
        ("deliveries_total", "fired", "webhook.github"): 4,
        ("runs_total", "agent", "succeeded"): 2,
        ("guard_call_duration_seconds_count", "judge"): 2,
        ("guard_errors_total", "too_large", "judge"): 1,
        ("guard_tokens_total", "judge", "completion"): 2,
        ("guard_cache_hits_total", "judge"): 1,
        ("open_holds",): 2,
        ("queue_depth", "agent"): 0,
    }
    assert {key: samples.get(key) for key in expected} == expected


def test_the_openapi_document_is_valid() -> None:
    validate(json.loads((ROOT / "docs/openapi.json").read_bytes()))
