import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import ks_2samp, rankdata

from simstudy import InputError
from simstudy.measures import AUC, MAE, MSE, Brier
from simstudy.populations import Lookalike
from simstudy.populations.likeness import intraclass_correlation
from simstudy.records import Size
from support import assert_within_monte_carlo_error, frame_of, linear_fit, run


def lookalike(frame, strength=1.0, **options):
    population = Lookalike(data=frame, outcome="y", strength=strength, **options)
    population.prepare(Size(len(frame)))
    return population


def drawn_frame(population, n, rng):
    sample = population.draw(Size(n), rng)
    return sample.layout.frame(sample.X, np.arange(population.dimension)).assign(y=sample.y)


@pytest.fixture
def patients(rng):
    n = 2000
    z = rng.multivariate_normal(np.zeros(4), 0.5 + 0.5 * np.eye(4), n, method="cholesky")
    return pd.DataFrame(
        {
            "marker": np.exp(z[:, 0]),
            "age": (60 + 10 * z[:, 1]).round(),
            "smoker": 1.0 * (z[:, 2] > 0.5),
            "stage": np.array(["I", "II", "III"])[np.digitize(z[:, 3], [0, 1])],
            "weight": np.where(rng.random(n) < 0.2, np.nan, rng.normal(70, 10, n)),
            "constant": 0.1,
            "y": 1 * (rng.random(n) < 0.2),
        }
    )


def test_new_subjects_have_the_table_s_distributions_gaps_and_correlations(patients, rng):
    new = drawn_frame(lookalike(patients), 20_000, rng)
    for name in ("marker", "age", "weight"):
        assert ks_2samp(new[name].dropna(), patients[name].dropna()).pvalue > 1e-4
    assert set(new["age"]) <= set(patients["age"])
    assert (new["constant"] == 0.1).all()

    def indicators(frame):
        return np.column_stack([frame["smoker"], frame["stage"] == "III", frame["weight"].isna(), frame["y"]])

    def ranked(frame):
        return frame[["marker", "age", "smoker", "stage"]].rank().corr()

    assert_within_monte_carlo_error(indicators(new), indicators(patients).mean(axis=0))
    # The copula is estimated from the table, so they agree to the table's own sampling error.
    assert np.abs(ranked(new) - ranked(patients)).max(axis=None) < 4 / len(patients) ** 0.5


@pytest.mark.parametrize("rho", [0, 0.4])
@pytest.mark.slow
def test_with_far_more_predictors_than_rows_subjects_are_new_and_as_correlated_as_the_source(rng, rho):
    n, p = 40, 400

    def source(rows):
        return rho**0.5 * rng.normal(size=(rows, 8)).repeat(p // 8, axis=1) + (1 - rho) ** 0.5 * rng.normal(
            size=(rows, p)
        )

    def mean_square(X):
        """Of rank correlations, which are what a copula holds."""
        return (np.corrcoef(rankdata(X, axis=0).T)[np.triu_indices(p, 1)] ** 2).mean()

    differences = []
    for _ in range(12):
        X = source(n)
        new = lookalike(frame_of(X, np.arange(n) % 2)).draw(Size(200), rng).X
        assert np.linalg.matrix_rank(np.vstack([X, new])) == n + 200
        differences.append(mean_square(new) - mean_square(source(200)))
    # Keeping the table's chance correlations would add 1 / n.
    assert_within_monte_carlo_error(differences, 0, error_of_expected=0.01 / n)


@pytest.mark.parametrize("is_binary", [True, False])
def test_truth_is_the_score_on_further_draws(rng, is_binary):
    y = 1 * (rng.random(300) < 0.3) if is_binary else rng.normal(50, 8, 300)
    population = lookalike(frame_of(rng.gamma(2, size=(300, 2)), y), 1.5, coefficients=[1, -0.5], test_cases=20_000)
    fit = linear_fit([logit(0.3), 0.4, -0.3] if is_binary else [48, 3, -1])
    measures = {"a": AUC(), "b": Brier()} if is_binary else {"a": MSE(), "b": MAE()}
    samples = [population.draw(Size(2000), rng) for _ in range(30)]
    for label, truth in population.truth(fit, samples[0], measures).items():
        scores = [measures[label](each.y, fit.predict(each.X)[0], np.ones(2000)) for each in samples]
        assert_within_monte_carlo_error(scores, *truth)
    assert_within_monte_carlo_error([each.y.mean() for each in samples], y.mean())
    assert_within_monte_carlo_error([each.y.std() for each in samples], y.std(ddof=not is_binary))


def test_groups_have_the_table_s_sizes_and_likeness(rng):
    groups = np.arange(150).repeat(1 + np.arange(150) % 5)
    frame = pd.DataFrame({"sex": groups % 2, "own": rng.normal(size=len(groups)), "y": rng.normal(size=len(groups))})
    population = lookalike(frame.assign(person=groups), 0, group="person", icc=0.4)
    samples = [population.draw(Size(len(groups)), rng) for _ in range(30)]
    assert all((each.groups == groups).all() for each in samples)
    assert all(pd.Series(each.X[:, 0]).groupby(groups).nunique().max() == 1 for each in samples)
    assert_within_monte_carlo_error([intraclass_correlation(each.y[None], groups)[0] for each in samples], 0.4)


def test_it_runs_in_a_study_with_fixed_events_and_is_described(patients):
    population = {"kind": "lookalike", "data": patients, "outcome": "y", "predictors": ["age", "stage"], "strength": 0}
    results = run(population={**population, "test_cases": 200}, sample={"epv": 5}, replications=2)
    assert results.estimates.query("measure == 'auc'")["truth"].to_numpy() == pytest.approx(0.5)
    assert "simulated to resemble those of a table" in results.methods_text()
    assert "not drawn" not in results.methods_text()


@pytest.mark.parametrize(
    ("options", "message"), [({"coefficients": [1]}, "has 7 columns"), ({"icc": 0.1}, "needs groups")]
)
def test_mistakes_are_refused(patients, options, message):
    with pytest.raises(InputError, match=message):
        lookalike(patients, **options)
