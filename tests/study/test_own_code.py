import dataclasses
import functools
import importlib
import json
import os
import subprocess
import sys
from collections import OrderedDict

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import simstudy
from simstudy import InputError
from simstudy.measures import Brier
from simstudy.study.fingerprint import compute_fingerprint
from support import STUDY_FILE, assert_same_run, contents, run

MODELS = '''
import functools
import threading

import numpy as np
import pandas as pd

import helpers

WEIGHTS = np.array([1.0, 0.5, 0.0])
TABLE = pd.DataFrame({"name": ["a", "b"], "value": [1.0, 2.0]})
NAMES = {"first", "second", "third"}
LOCK, NOISE, CALLS = threading.Lock(), np.random.default_rng(), []


class Scorer:
    power = 1

    def __init__(self, shift):
        self.shift = shift

    @staticmethod
    def squash(scores):
        return 1 / (1 + np.exp(-scores))

    @property
    def offset(self):
        return self.shift * 1.0


@functools.lru_cache
def scale():
    return 1.5


SCORER = Scorer(0.25)


def fit(X, y, damping=0.75):
    """A fixed score."""
    from sklearn.dummy import DummyClassifier

    CALLS.append((LOCK, NOISE, len(NAMES), DummyClassifier))
    weights = WEIGHTS * TABLE["value"].sum() * scale() * helpers.factor() * damping
    return lambda X: SCORER.squash(X @ weights + SCORER.offset) ** SCORER.power
'''
HELPERS = "BASE = 0.125\n\n\ndef factor():\n    return BASE\n"
PIPELINE = '[pipelines.mine]\nmodel = { kind = "function", function = "models:fit" }\n'


def run_file(folder, models=MODELS, helpers=HELPERS, **overrides):
    for name, text in (("models.py", models), ("helpers.py", helpers), ("study.toml", STUDY_FILE + PIPELINE)):
        (folder / name).write_text(text)
    study = simstudy.Study.from_toml(folder / "study.toml", **{"replications": 1, **overrides})
    return study.run(folder / "run", jobs=1, progress=False, figures=False)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("X @ weights +", "X @ weights -", "fit"),
        ("damping=0.75", "damping=0.5", "fit"),
        ("0.5, 0.0]", "0.5, 0.1]", "WEIGHTS"),
        ("[1.0, 2.0]", "[1.0, 3.0]", "TABLE"),
        ('"third"', '"third", "fourth"', "NAMES"),
        ("power = 1", "power = 2", "Scorer"),
        ("(-scores)", "(-2 * scores)", "Scorer.squash"),
        ("shift * 1.0", "shift * 2.0", "Scorer.offset"),
        ("Scorer(0.25)", "Scorer(0.5)", "SCORER"),
        ("return 1.5", "return 2.5", "scale"),
        ("BASE = 0.125", "BASE = 0.5", "BASE"),
        ("return BASE", "return BASE * 2", "factor"),
    ],
)
def test_a_change_in_anything_that_a_model_reaches_is_refused_by_name(tmp_path, old, new, name):
    run_file(tmp_path)
    before = contents(tmp_path / "run")
    with pytest.raises(InputError, match=rf"your own code of pipelines.mine was different \(in {name}\)"):
        run_file(tmp_path, MODELS.replace(old, new), HELPERS.replace(old, new), replications=2)
    assert contents(tmp_path / "run") == before


def test_comments_and_other_functions_are_no_change(tmp_path, computed):
    run_file(tmp_path)
    edited = "# Models.\n" + MODELS.replace("A fixed score", "Better words").replace("    weights =", "\n    weights =")
    run_file(tmp_path, edited + "\n\ndef other(X, y):\n    pass\n", HELPERS + "\nUNUSED = 1\n", replications=3)
    # One stored replication is repeated.
    assert len(computed) == 3 + 1


def test_a_value_from_the_environment_is_a_change_only_if_a_stored_replication_shows_it(tmp_path, monkeypatch):
    settings = 'import os\nJOB = int(os.environ["JOB"])\nLOG = f"{JOB}.log"\nGAIN = float(os.environ["GAIN"])\n'
    models = settings + MODELS.replace("(LOCK,", "(LOG, LOCK,").replace("* damping", "* damping * GAIN")
    for job in (1, 2):
        monkeypatch.setenv("JOB", str(job))
        monkeypatch.setenv("GAIN", "1")
        run_file(tmp_path, models, replications=job)
    with pytest.raises(InputError, match=r"was different \(in JOB\)"):
        run_file(tmp_path, models.replace('"JOB"])', '"JOB"]) + 1'), replications=3)
    monkeypatch.setenv("GAIN", "-1")
    with pytest.raises(InputError, match=r"pipelines\.mine gave other numbers"):
        run_file(tmp_path, models, replications=3)


@pytest.mark.slow
def test_workers_run_an_imported_module_as_this_process_has_it(tmp_path, monkeypatch):
    (tmp_path / "imported.py").write_text(
        "GAIN = 1\n\ndef fit(X, y):\n    return lambda X: 0.5 + GAIN * (X[:, 0] > 0) / 4\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("imported")
    for module.GAIN in (1, -1):
        run(tmp_path / str(module.GAIN), jobs=2, pipelines={"mine": module.fit})
        assert_same_run(tmp_path / str(module.GAIN), run(pipelines={"mine": module.fit}))


@pytest.mark.slow
def test_a_fingerprint_is_the_same_in_another_process(tmp_path):
    stored = run_file(tmp_path).manifest["study"]["scenarios"][0]["code"]["pipelines.mine"]
    assert "the version of sklearn" in stored
    code = "import models; from simstudy.study.fingerprint import compute_fingerprint as f; print(f([models.fit]))"
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert printed == f"{stored}\n"


def test_what_running_leaves_in_the_code_is_no_change_but_a_new_setting_is(tmp_path):
    shared, settings = LogisticRegression(), {"C": 1.0}

    def model(X, y):
        fitted = shared.set_params(**settings).fit(X, y)
        return lambda X: fitted.predict_proba(X)[:, 1]

    design = {"pipelines": {"mine": model}, "methods": ["split"]}
    for replications in (1, 2, 3):
        run(tmp_path, replications=replications, **design)
    assert_same_run(tmp_path, run(replications=3, **design))
    settings["C"] = 0.1
    with pytest.raises(InputError, match="gave other numbers"):
        run(tmp_path, **design)


def test_an_estimator_is_known_by_its_options_and_the_functions_in_it(tmp_path):
    def extend(function, replications):
        estimator = make_pipeline(FunctionTransformer(function), LogisticRegression())
        run(tmp_path, pipelines={"mine": estimator}, methods=["split"], replications=replications)
        estimator.fit(np.eye(2), [0, 1])
        run(tmp_path, pipelines={"mine": estimator}, methods=["split"], replications=replications)

    extend(lambda X: X**2, 1)
    extend(lambda X: X**2, 2)
    with pytest.raises(InputError, match=r"your own code of pipelines\.mine"):
        extend(lambda X: X**3, 3)


def test_a_measure_of_one_s_own_is_known_by_its_class(tmp_path):
    def scaled(factor):
        class Mine(Brier):
            def score(self, y, prediction, weights):
                return factor * super().score(y, prediction, weights)

        return Mine()

    run(tmp_path, measures=[scaled(2)], replications=1)
    run(tmp_path, measures=[scaled(2)], replications=2)
    for other in (scaled(3), Brier()):
        with pytest.raises(InputError, match=r"your own code of measures\.brier"):
            run(tmp_path, measures=[other])


def test_a_generator_is_known_by_what_it_draws_too(tmp_path):
    effect = tmp_path / "effect.txt"

    def draw(n, rng):
        X = rng.normal(size=(n, 1))
        return X + float(effect.read_text()), rng.random(n) < expit(X[:, 0])

    effect.write_text("1")
    for replications in (1, 2):
        run(tmp_path / "run", population={"kind": draw, "test_cases": 100}, replications=replications)
    effect.write_text("2")
    with pytest.raises(InputError, match="population had other data"):
        run(tmp_path / "run", population={"kind": draw, "test_cases": 100})


@pytest.mark.parametrize(
    ("origin", "is_from_source"), [(None, False), ("archive_info", False), ("dir_info", True), ("vcs_info", True)]
)
def test_a_package_is_known_by_its_version_unless_it_was_installed_from_source(tmp_path, origin, is_from_source):
    (record := tmp_path / "site-packages/lab-1.dist-info").mkdir(parents=True)
    (record / "RECORD").write_text("lab.py,,\n")
    (record.parent / "lab.py").touch()
    if origin:
        (record / "direct_url.json").write_text(json.dumps({"url": "file:///lab", origin: {}}))

    def installed(source):
        exec(compile(source, record.parent / "lab.py", "exec"), scope := {"__name__": "lab"})
        return compute_fingerprint([scope["fit"]])

    assert (installed("def fit(): return 1") != installed("def fit(): return 2")) == is_from_source


@pytest.mark.parametrize(
    "wrap",
    [
        lambda function: functools.partial(np.apply_along_axis, function),
        lambda function: functools.lru_cache(function),
        lambda function: np.vectorize(function),
        lambda function: OrderedDict(steps=[{function}]),
        lambda function: make_pipeline(FunctionTransformer(function)).fit,
        lambda function: dataclasses.make_dataclass("Options", ["transform"])(function),
    ],
)
def test_compute_fingerprint_of_container_depends_on_function_in_it(wrap):
    fingerprints = [compute_fingerprint([wrap(function)]) for function in (lambda x: x + 1, lambda x: x + 2)]
    assert fingerprints[0].keys() == fingerprints[1].keys()
    assert fingerprints[0] != fingerprints[1]


def test_compute_fingerprint_of_long_cycle_terminates():
    chain = last = []
    for _ in range(5000):
        last.append(last := [])
    last.append(chain)
    assert compute_fingerprint([chain]) == {}
    last.append(run_file)
    assert "run_file" in compute_fingerprint([chain])
