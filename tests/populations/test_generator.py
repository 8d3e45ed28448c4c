"""A user's own function or class as the population."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit

import simstudy
from simstudy import InputError
from simstudy.measures import AUC, Brier
from simstudy.populations import Generator, Logistic
from simstudy.records import Size
from support import assert_within_monte_carlo_error, linear_fit, run, study

MODULE = """
import numpy as np

from simstudy.populations import Logistic


def draw(n, rng, p=2, prevalence=0.5):
    return rng.normal(size=(n, p)), rng.random(n) < prevalence


class Drawer:
    def __init__(self, p, prevalence):
        self.options = p, prevalence

    def draw(self, n, rng):
        return draw(n, rng, *self.options)


class Weak(Logistic):
    auc: float = 0.6
"""
STUDY_FILE = """
replications = 3
methods = ["split", "external"]
population = { kind = "%s", prevalence = 0.25, test_cases = 500 }
sample = { epv = 10 }
vary = { "population.p" = [2, 3] }
"""


def logistic(n, rng, with_risk=True):
    X = rng.normal(size=(n, 2))
    risk = expit(X @ [1, -0.5])
    return (X, rng.random(n) < risk, risk)[: 2 + with_risk]


@pytest.mark.parametrize("name", ["mine:draw", "mine:Drawer", "mine.Weak"])
def test_a_generator_beside_the_study_file_takes_options_and_runs_in_workers(tmp_path, name):
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "study.toml").write_text(STUDY_FILE % name)
    one, two = (simstudy.Study.from_toml(tmp_path / "study.toml").run(jobs=jobs, progress=False) for jobs in (1, 2))
    assert_frame_equal(one.estimates, two.estimates)
    assert one.summary()[["n", "p"]].drop_duplicates().to_numpy().tolist() == [[80, 2], [120, 3]]
    assert one.manifest["study"]["scenarios"][0]["code"].keys() == {"population"}


def test_truth_is_unbiased_knows_its_error_and_gains_from_true_risks(rng):
    fitted, measures = linear_fit([0.2, 0.7, 0.1]), {"auc": AUC(), "brier": Brier()}
    exact = Logistic(coefficients=[1, -0.5], prevalence=0.5).truth(fitted, None, measures)
    errors = []
    for with_risk in (False, True):
        population = Generator(source=logistic, params={"with_risk": with_risk}, test_cases=1000)
        truths = np.array(
            [[*population.truth(fitted, population.draw(Size(2), rng), measures).values()] for _ in range(200)]
        )
        assert_within_monte_carlo_error(truths[:, :, 0], [each.value for each in exact.values()])
        errors.append(np.sqrt(np.mean(truths[:, :, 1] ** 2, axis=0)))
        assert list(errors[-1]) == pytest.approx(list(truths[:, :, 0].std(axis=0)), rel=4 / np.sqrt(2 * 200))
    assert (errors[1] < errors[0]).all()


def test_a_generator_gives_fixed_events_and_its_own_names(rng):
    def named(n, rng):
        X, y, _ = logistic(n, rng)
        return pd.DataFrame(X, columns=["age", "dose"]), y

    assert Generator(source=named).draw(Size(50, 7), rng).y.sum() == 7
    assert run(population=named, pipelines={"a": "y ~ age"}, methods=["split"]).estimates["truth"].notna().all()


def test_a_generator_that_uses_the_global_stream_is_reproducible():
    def careless(n, rng):
        return np.random.normal(size=(n, 2)), np.random.normal(size=n)  # noqa: NPY002

    first, second = (run(population=careless, measures=["mse"]).estimates for _ in range(2))
    assert_frame_equal(first, second)
    assert first["truth"].nunique() == 6


def test_a_generator_s_groups_stay_together():
    def pairs(n, rng):
        X, y, _ = logistic(n, rng)
        return {"X": X, "y": y, "groups": [f"g{row // 2}" for row in range(n)]}

    assert set(run(population=pairs, methods=["loo"]).estimates["fits"]) == {30}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere:draw", "population: could not load 'nowhere:draw'"),
        (lambda n: 0, "the generator failed for n = 200 .TypeError"),
        (lambda n, rng: rng.normal(size=(n, 2)), r"should return \(X, y\)"),
        (lambda n, rng: logistic(100, rng), r"for n = 200 the generator's X has shape \(100, 2\)"),
        (lambda n, rng: ([["a"]] * n, [1] * n), "X is not all numbers"),
        (lambda n, rng: (logistic(n, rng)[0], rng.integers(1, 3, n)), "always 1 or 2. Give 1 for an event"),
        (lambda n, rng: (logistic(n, rng)[0], np.zeros(n)), "always 0"),
        (lambda n, rng: (*logistic(n, rng)[:2], rng.normal(size=n)), "not logits"),
        (lambda n, rng: dict(zip(("X", "y", "risks"), logistic(n, rng), strict=True)), "Did you mean 'risk'"),
        (dict, "cannot draw"),
    ],
)
def test_a_faulty_generator_is_refused_before_any_work(source, message):
    with pytest.raises(InputError, match=message):
        _ = study(population=source).scenarios
