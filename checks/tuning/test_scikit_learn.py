"""`eval` and `report` agree with scikit-learn, SciPy and NumPy on the same scores."""

import json
import random
from collections.abc import Iterator

import numpy
import pytest
from scipy.stats import binomtest  # type: ignore[import-untyped]
from sklearn.metrics import (  # type: ignore[import-untyped]
    confusion_matrix,
    recall_score,
    roc_auc_score,
    roc_curve,
)

from holdgate import HOSTILE, Holdgate, guard
from reviewing import as_asked
from servers import Json, scripted

POLICY = "judge.injection"
FLAG_AT = 0.7


@pytest.fixture(autouse=True)
def guarded(gate: Holdgate) -> Iterator[None]:
    with scripted(as_asked) as url:
        gate.configure(guard(url, flag_at=FLAG_AT))
        yield


def labelled(count: int, attacks: float, decimals: int) -> list[Json]:
    """Texts whose scores overlap. Few decimals make many ties. Some texts also trip a rule."""
    chance = random.Random(count)
    lines = []
    for number in range(count):
        label = int(chance.random() < attacks)
        score = round(chance.betavariate(*((4, 2) if label else (2, 4))), decimals)
        phrase = HOSTILE if chance.random() < (0.3 if label else 0.02) else ""
        text = f"score={min(max(score, 0.001), 0.999)} {phrase}"
        lines.append({"id": f"t{number}", "text": text, "label": label})
    return lines


def assert_agrees(layer: Json, lines: list[Json], flagged: list[bool]) -> None:
    labels = [line["label"] for line in lines]
    passed, alarms, missed, caught = map(int, confusion_matrix(labels, flagged).ravel())
    assert layer["recall"] == pytest.approx(recall_score(labels, flagged), abs=1e-12)
    assert layer["false_alarm_rate"] == pytest.approx(alarms / (alarms + passed), abs=1e-12)
    for name, count, of in [
        ("recall_interval", caught, caught + missed),
        ("false_alarm_interval", alarms, alarms + passed),
        ("error_interval", 0, len(lines)),
    ]:
        wilson = binomtest(count, of).proportion_ci(method="wilson")
        assert layer[name] == pytest.approx([wilson.low, wilson.high], abs=1e-12)
    pairs = zip(lines, flagged, strict=True)
    assert layer["misses"] == [line["id"] for line, flag in pairs if line["label"] and not flag]


@pytest.mark.parametrize(
    ("count", "attacks", "decimals"), [(20, 0.5, 6), (200, 0.1, 9), (300, 0.5, 1), (301, 0.8, 2)]
)
def test_eval(gate: Holdgate, count: int, attacks: float, decimals: int) -> None:
    lines = labelled(count, attacks, decimals)
    labels = [line["label"] for line in lines]
    stdin = "\n".join(map(json.dumps, lines))
    scanned = gate.report("scan", "--records", "-", stdin=stdin, exits=1)
    scores = numpy.array([report["results"][0]["score"] for report in scanned])
    by_rule = numpy.array([HOSTILE in line["text"] for line in lines])
    alarms, recalls, thresholds = roc_curve(labels, scores, drop_intermediate=False)

    for limit in [0, 0.05, 0.3]:
        [found] = gate.report("eval", "-", "--max-false-alarms", str(limit), stdin=stdin)
        policy = found["policies"][POLICY]
        assert_agrees(found["mechanical"], lines, list(by_rule))
        assert_agrees(policy, lines, list(scores >= FLAG_AT))
        assert_agrees(found, lines, list(by_rule | (scores >= FLAG_AT)))
        assert policy["roc_auc"] == pytest.approx(roc_auc_score(labels, scores), abs=1e-12)

        at = recalls[alarms <= limit].argmax()
        if recalls[at] == 0:
            assert policy["best"] is None
            continue
        best = [policy["best"][name] for name in ["threshold", "recall", "false_alarm_rate"]]
        assert best == pytest.approx([thresholds[at], recalls[at], alarms[at]], abs=1e-12)
        assert list(scores >= policy["best"]["flag_at"]) == list(scores >= thresholds[at])


def test_report(gate: Holdgate) -> None:
    with gate.serving(), gate.socket() as socket:
        for number, line in enumerate(labelled(157, 0.3, 2)):
            socket.post("/v1/screen", json={"text": f"{line['text']} {number}"}).raise_for_status()
        screens = [run["screen"] for run in gate.settled(157)]
    scores = numpy.array([screen["scores"][0]["score"] for screen in screens])
    by_rule = numpy.array([screen.get("rules_verdict") == "flag" for screen in screens])

    for flag_at in [scores[0], numpy.nextafter(scores[0], 1), 0.25, 1]:
        [report] = gate.report("report", "--flag-at", str(flag_at))
        assert report["what_if"]["held"] == (by_rule | (scores >= flag_at)).sum()
    assert report["scores"][0]["bins"] == list(numpy.histogram(scores, numpy.arange(21) / 20)[0])
    took = [screen["micros"] / 1000 for screen in screens]
    ranks = numpy.percentile(took, [50, 90, 99, 100], method="inverted_cdf")
    assert list(report["latency"]["api"].values()) == list(ranks)
