import gc

import numpy as np
import pytest
from hypothesis import settings

from simstudy import Study, kernels
from simstudy.study import backlog, tasks

FUSED_MODEL = """
import time
from pathlib import Path
import numpy as np

def fit(X, y, folder):
    if (fuse := Path(folder, "fuse")).exists():
        with Path(folder, "burnt").open("ab", buffering=0) as burnt:
            burnt.write(b".")
            fits, ending = fuse.read_text().split(" ", 1)
            if burnt.tell() == int(fits):
                exec(f"import os, signal; {ending}", {"time": time})
        time.sleep(0.001)
    weights = X.T @ (y - y.mean()) / len(y) + np.random.normal(size=X.shape[1]) / 100
    return lambda X: 1 / (1 + np.exp(-X @ weights))
"""
FUSED_STUDY = """
replications = 80
measures = ["auc"]
methods = ["split", { kind = "cv", folds = 3 }]
population = { kind = "logistic", p = 3, prevalence = 0.3, auc = 0.75, test_cases = 100 }
vary = { "sample.n" = [40, 60] }
pipelines.fused = { kind = "function", function = "fused:fit", params = { folder = "%s" } }
"""

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _compiled():
    kernels.compile_all()
    # The search for cycles would otherwise go through every library and every collected test, again and again.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def small_tasks(monkeypatch):
    """Of one replication each."""
    monkeypatch.setattr(backlog, "_MOST_ROWS", 1)


@pytest.fixture
def computed(monkeypatch):
    """For each replication that this process runs, the number of its estimates."""
    counts, replicate = [], tasks.replicate

    def counted(scenario, comparison, *drawn):
        counts.append(len(comparison.pairs))
        return replicate(scenario, comparison, *drawn)

    monkeypatch.setattr(tasks, "replicate", counted)
    return counts


@pytest.fixture
def fused(tmp_path):
    """A study whose model runs what `support.light` leaves in its folder."""
    (tmp_path / "fused.py").write_text(FUSED_MODEL)
    (tmp_path / "study.toml").write_text(FUSED_STUDY % tmp_path.as_posix())
    return Study.from_toml(tmp_path / "study.toml")


@pytest.fixture
def rng():
    return np.random.default_rng(1)
