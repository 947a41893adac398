"""The fixture that every check shares."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("holdgate", "servers")

from holdgate import Holdgate  # noqa: E402


@pytest.fixture
def gate(tmp_path: Path) -> Holdgate:
    return Holdgate(tmp_path)
