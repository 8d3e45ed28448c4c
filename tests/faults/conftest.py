"""The files in inputs/ are synthetic tables on which a careless default gives a wrong number."""

import io
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from simstudy import errors
from simstudy.cli import app


@pytest.fixture(autouse=True)
def _enter_input_directory(monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("inputs"))
    monkeypatch.setattr(errors, "_noted", set())


@pytest.fixture
def run_validate():
    """Return a function that runs `simstudy validate` with the outcome died, unless the arguments name another."""

    def run_validate(arguments, *extra_arguments, exit_code=0):
        outcome = [] if "--outcome " in arguments else ["--outcome", "died"]
        command = ["validate", *shlex.split(arguments), *outcome, "--jobs", "1", *map(str, extra_arguments)]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run_validate


@pytest.fixture
def get_table(run_validate):
    def get_table(arguments, *extra_arguments):
        output = run_validate(arguments, *extra_arguments, "--format", "csv").stdout
        return pd.read_csv(io.StringIO(output), dtype={"method": str}).set_index(["method", "measure"])

    return get_table


@pytest.fixture
def get_error(run_validate):
    return lambda arguments: run_validate(arguments, exit_code=2).stderr
