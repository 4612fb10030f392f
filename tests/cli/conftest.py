import shlex

import pytest
from typer.testing import CliRunner

from gpuforest.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder. An exception that escapes fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
