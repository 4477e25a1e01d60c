"""Finds the public data sets, which are read in place and are no part of the project."""

import os
from pathlib import Path

import pytest

from tests.server import CHECKOUT


def folder_of(name: str) -> Path:
    """Without the data, a test is skipped, or in CI fails."""
    variable = f"FRESHET_TEST_{name.upper()}"
    folder = Path(os.environ.get(variable, CHECKOUT.parent / "shared" / "data" / name))
    if not folder.is_dir():
        missing = f"the {name} data is not in {folder}; set {variable} to its folder"
        if os.environ.get("CI") == "true":
            pytest.fail(missing)
        pytest.skip(missing)
    return folder
