"""Input past a limit is refused by name, before it is held in memory."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import simstudy
from simstudy import InputError, limits
from support import STUDY, STUDY_FILE, frame_of, invoke_cli, regression, run, validated

CAPPED_CLI = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from simstudy.cli import app
app()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "chunk", "chunk_count", "limit"),
    [
        (b"x,y\n", b"1,0\n" * 10**6, 102, limits.TABLE_ROWS),
        (b"x,y\r", b"1,0\r" * 10**6, 102, limits.TABLE_ROWS),
        (b"x,y\n", b"\n" * 10**6, 3000, limits.TABLE_ROWS),
        (b"", b"a" * 10**6, 3000, limits.LINE_BYTES),
        (b"x,y\n1,0\n", b"1," * 10**6, 1500, limits.LINE_BYTES),
        (b"y", b",x" * 10**6, 10, limits.TABLE_COLUMNS),
        (b"x," * 99 + b"y\n", (b"1," * 99 + b"0\n") * 10**4, 300, limits.TABLE_CELLS),
        (b"X\n\0\0\0\3", b"\0" * 10**7, 300, limits.PARSED_BYTES),
    ],
    ids=["rows", "carriage returns", "blank lines", "one line", "long row", "columns", "cells", "R file"],
)
def test_compressed_oversized_file_is_refused_under_memory_cap(tmp_path, header, chunk, chunk_count, limit):
    # Concatenated gzip members are one valid file.
    (path := tmp_path / "table.gz").write_bytes(gzip.compress(header) + gzip.compress(chunk) * chunk_count)
    command = [sys.executable, "-c", CAPPED_CLI, "validate", str(path), "--outcome", "y"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2, result.stderr
    assert limit.what in result.stderr
    assert f"above the limit of {limit.most:,}" in result.stderr


WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "dta": lambda table, path: table.to_stata(path, write_index=False),
    "sav": lambda table, path: pyreadstat.write_sav(table, str(path)),
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize(("name", "size"), [("TABLE_ROWS", 50), ("TABLE_COLUMNS", 3), ("TABLE_CELLS", 150)])
def test_table_is_read_at_limit_and_refused_above_it(tmp_path, monkeypatch, rng, suffix, name, size):
    WRITERS[suffix](frame_of(*regression(rng, 50, 2)), path := tmp_path / f"table.{suffix}")
    limit = getattr(limits, name)
    monkeypatch.setattr(limits, name, limit._replace(most=size))
    assert len(validated(path, methods=["apparent"], measures=["auc"])) == 1
    monkeypatch.setattr(limits, name, limit._replace(most=size - 1))
    with pytest.raises(InputError, match=f"{limit.what} is .*above the limit of {size - 1}"):
        validated(path, methods=["apparent"])


def test_workbook_is_limited_by_uncompressed_size(tmp_path, monkeypatch):
    pd.DataFrame({"x": ["a"] * 2000, "y": 1}).to_excel(path := tmp_path / "table.xlsx", index=False)
    monkeypatch.setattr(limits, "PARSED_BYTES", limits.PARSED_BYTES._replace(most=2 * path.stat().st_size))
    with pytest.raises(InputError, match="uncompressed size"):
        validated(path)


def test_table_of_estimates_can_exceed_limits_of_a_table_of_subjects(tmp_path, monkeypatch):
    run().estimates.to_csv(path := tmp_path / "estimates.csv", index=False)
    for name in ("TABLE_ROWS", "TABLE_CELLS", "FILE_BYTES"):
        monkeypatch.setattr(limits, name, getattr(limits, name)._replace(most=5))
    assert len(simstudy.Estimates(path).summary()) == 4


def test_compressed_oversized_study_file_is_refused(tmp_path):
    (path := tmp_path / "study.toml").write_bytes(gzip.compress(b"# comment\n" * 10**5) * 11)
    with pytest.raises(InputError, match="number of characters is above the limit"):
        simstudy.Study.from_toml(path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"population": {"kind": "logistic", "coefficients": [1e6, 1], "prevalence": 0.3}}, "SD of the true logit"),
        ({"external": {"effects": 1e6}}, "SD of the true logit"),
        ({"sample": {"n": 10**400}}, r"sample\.n: the value is above the limit"),
        ({"population": STUDY["population"] | {"p": 10**400}}, "above the limit"),
        ({"methods": [{"kind": "oob", "resamples": 10**400}]}, "above the limit"),
        ({"replications": 10**400}, "above the limit"),
    ],
)
def test_huge_option_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path / "run", **changes)
    assert not list(tmp_path.iterdir())


def test_huge_seed_is_accepted():
    assert run(seed=2**128).is_complete


@pytest.mark.parametrize(
    "command",
    [
        "run study.toml --out {}",
        "run study.toml --out new/{}",
        "run {}",
        "run study.toml --reuse {}",
        "plan study.toml --out {}",
        "replay study.toml --replication 0 --out {}",
        "validate data.csv --outcome y --out {}",
        "validate {} --outcome y",
        "advise data.csv --outcome y --out {}",
        "init --out {}",
        "summary {}",
        "report {} --jobs 1",
        "redraw {}",
    ],
)
def test_too_long_path_gives_one_message(tmp_path, monkeypatch, rng, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(STUDY_FILE)
    frame_of(*regression(rng, 50, 2)).to_csv("data.csv", index=False)
    result = invoke_cli(*command.format("a" * 300).split())
    assert result.exit_code == 2
    assert "too long" in result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"study.toml", "data.csv"}


@pytest.mark.parametrize("model", ["logistic", "firth", {"kind": "ridge", "penalty": 0.1}])
def test_predictor_on_tiny_scale_gives_same_estimates_or_is_refused(rng, model):
    table = frame_of(*regression(rng, 100, 1))
    options = {"model": model, "methods": ["apparent", "cv"], "measures": ["auc", "brier"]}
    expected = validated(table, **options)["estimate"]
    np.testing.assert_allclose(validated(table.assign(x0=table["x0"] * 1e-99), **options)["estimate"], expected)
    with pytest.raises(InputError, match=r"magnitude in column 'x0' is .*e-170, below the limit"):
        validated(table.assign(x0=table["x0"] * 1e-170), **options)


def test_generator_with_tiny_predictor_is_refused():
    def draw_sample(n, rng):
        X, y = regression(rng, n, 1)
        return X * 1e-170, y

    with pytest.raises(InputError, match="column 1 of the generator's X"):
        run(population={"kind": draw_sample})
