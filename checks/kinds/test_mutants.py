"""Breaks each built-in kind on purpose. Its golden cases must fail, and say where."""

import shutil
from pathlib import Path

import pytest

from holdgate import Holdgate

ROOT = Path(__file__).resolve().parents[2]

# For each kind: a piece of its source, what replaces it, and what `kind test` must then print.
MUTANTS = {
    "yesno-logprob": [
        ("Judge whether", "Judge Whether", "`request` differs at byte 63"),
        ("no.unwrap_or(least)", "no.unwrap_or(0.0)", "FAIL an unlisted no"),
        ("yes.unwrap_or(least)", "yes.unwrap_or(0.0)", "FAIL an unlisted yes"),
        ("*yes.get_or_insert(0.0) +=", "*yes.get_or_insert(0.0) =", "FAIL variants are summed"),
        ("f64 = 0.01", "f64 = 0.001", "FAIL under 1% is not"),
        ("<Document>: {chunk}", "<Document>: {chunk:.9999}", "FAIL contract: a full-size chunk"),
    ],
    "labels": [
        ("label == self.safe_label", "label.contains(&self.safe_label)", "FAIL unsafe, in any"),
        ("c.eq_ignore_ascii_case(name)", "name.starts_with(c)", "FAIL other categories do not"),
        ("answer.cut_short || ", "", "FAIL so could a list that max_tokens ended"),
        ("_ => Err(Failure::Parse)", "_ => Ok(0.0)", "FAIL contract: empty and garbage"),
        ("_ => Err(Failure::Parse)", 'other => panic!("saw {other:?}")', 'saw Some("not safe")'),
    ],
    "score": [
        ("truncate: false", "truncate: true", "FAIL the request forbids truncation"),
        ("index as usize", "index as usize ^ 1", "FAIL the class is chosen by index"),
        (".filter(|_| are_probabilities)", "", "FAIL logits are not probabilities"),
    ],
}


@pytest.fixture(scope="module")
def guests(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A copy of the guests' workspace."""
    copy = tmp_path_factory.mktemp("mutants")
    for folder in ("wit", "guest-kinds"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("target"))
    return copy / "guest-kinds"


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [(name, *mutant) for name, mutants in MUTANTS.items() for mutant in mutants],
)
def test_a_broken_kind_fails_its_cases(
    gate: Holdgate, guests: Path, name: str, old: str, new: str, complaint: str
) -> None:
    source = (ROOT / "guest-kinds" / name / "src/lib.rs").read_text()
    assert source.count(old) == 1
    (guests / name / "src/lib.rs").write_text(source.replace(old, new))
    gate.env["XDG_CACHE_HOME"] = str(gate.folder)
    (built,) = gate.report("kind", "build", str(guests / name))
    cases = str(ROOT / "fixtures/kinds" / name)
    said = gate.run("kind", "test", built["path"], cases, exits=1)
    assert complaint in said
    assert f"({cases}/" in said or "contract" in complaint
