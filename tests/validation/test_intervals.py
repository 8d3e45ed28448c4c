"""Each interval against a plain loop, against theory, and with groups. `test_against_r.py` has R's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.naive_bayes import GaussianNB

import simstudy
from simstudy import InputError
from simstudy.measures import AUC, MEASURES, MSE, Brier, CalibrationSlope, MeanLoss
from simstudy.measures.standard_errors import Tested as Rows
from simstudy.measures.standard_errors import has_standard_error, variance_of
from simstudy.pipelines import Logistic, Pipeline, Recipe
from simstudy.records import BINARY, CONTINUOUS, Sample
from simstudy.seeds import Seed
from simstudy.validation import METHODS, NestedCV, Optimism, Trial, sharing
from simstudy.validation.method import fits_of
from support import frame_of, recipe_of, regression, run, study, validated

ENDS = ["lower", "upper"]
TWO_STAGE = {"kind": "two_stage", "inner": 4}
EVERY_INTERVAL = {
    f"{method.kind} {interval.kind}": {
        "kind": method.kind,
        "interval": interval.kind,
        **({"resamples": 8} if "resamples" in method.model_fields else {}),
        **({"repeats": 3} if interval.kind == "corrected_t" else {}),
    }
    for method in METHODS
    for interval in getattr(method, "offers", ())
    if method.kind != "external"
} | {"nested": {"kind": "nested_cv", "folds": 4, "repeats": 2}}


def least_squares(X, y, rows):
    design = np.column_stack([np.ones(len(y)), X])
    return design @ np.linalg.lstsq(design[rows], y[rows], rcond=None)[0]


def assert_covers(summary, level):
    margin = 4 * np.sqrt(level * (1 - level) / summary["intervals"])
    assert ((summary["coverage"] - level).abs() < margin).all(), summary[["method", "measure", "coverage"]]


@pytest.mark.slow
def test_the_published_coverage_of_nested_and_naive_intervals_on_noise():
    """The authors' R code gave these in 1,000 replications."""
    methods = {"nested": {"kind": "nested_cv", "repeats": 50}, "naive": {"kind": "cv_pooled", "interval": "naive"}}
    population = {"kind": "linear", "p": 20, "r2": 0}
    summary = run(
        population=population, sample={"n": 100}, methods=methods, measures=["mse"], level=0.9, replications=300
    ).summary()
    both = np.sqrt(1 + 300 / 1000)
    assert (np.abs(summary["coverage"] - [0.916, 0.795]) < 4 * both * summary["coverage_mcse"]).all()
    # The widths are given to two decimals.
    assert (np.abs(summary["width"] - [0.84, 0.60]) < 4 * both * summary["width_mcse"] + 0.005).all()


@pytest.mark.parametrize("n", [40, 43])
def test_nested_cross_validation_equals_its_definition(n):
    bounded = set()
    for seed in range(12):
        X, y = regression(np.random.default_rng(seed), n, 6, CONTINUOUS)
        method, K = NestedCV(folds=4, repeats=3), 4
        trial = Trial(recipe_of("ols", X, y, CONTINUOUS), [MSE()], Seed().keyed(seed), level=0.8)
        counts = trial.plan(method.resampler).counts(slice(None))
        assert len(counts) == 3 * K * (K + 1) / 2
        a, b, inner, outer = [], [], [], []
        for folds in (counts[(counts == 0).sum(axis=1) <= np.ceil(n / K)] == 0).reshape(3, K, n):
            for k, fold in enumerate(folds):
                others = np.delete(folds, k, axis=0)
                inner.append(np.hstack([(least_squares(X, y, ~fold & ~each) - y)[each] ** 2 for each in others]))
                outer.append((least_squares(X, y, ~fold) - y)[fold] ** 2)
                a.append((inner[-1].mean() - outer[-1].mean()) ** 2)
                b.append(outer[-1].var(ddof=1) / fold.sum())
        inner, outer = np.hstack(inner), np.hstack(outer)
        naive, raw = inner.var(ddof=1) / n, (K - 1) / K * (np.mean(a) - np.mean(b))
        bounded.add(not naive < raw < K * naive)
        value = inner.mean() - (1 + (K - 2) / K) * (inner.mean() - outer.mean())
        margin = stats.norm.ppf(0.9) * np.sqrt(np.clip(raw, naive, K * naive))
        found = method.estimate(trial, MSE())
        assert_allclose([found.lower, found.value, found.upper], [value - margin, value, value + margin])
    assert bounded == {True, False}


def test_two_stages_equal_a_plain_loop(rng):
    X, y = regression(rng, 30, 2, CONTINUOUS)
    fitted_to = []

    def model(rows, outcomes):
        fitted_to.append((np.asarray(rows), np.asarray(outcomes)))
        beta = np.linalg.lstsq(np.column_stack([np.ones(len(rows)), rows]), outcomes, rcond=None)[0]
        return lambda new: beta[0] + np.asarray(new) @ beta[1:]

    method = {"kind": "optimism", "resamples": 6, "interval": TWO_STAGE}
    found = validated(frame_of(X, y), model=model, methods=[method], measures=["mse"], level=0.5).iloc[0]
    whole, *others = fitted_to[:]
    assert (len(others), found["fits"]) == (6 + 6 * 5, 6 + 6 * 4)

    def error(fit, test):
        return np.mean((model(*fit)(test[0]) - test[1]) ** 2)

    estimates = []
    for first, (outer, *inner) in zip(others[:6], (others[at : at + 5] for at in range(6, 36, 5)), strict=True):
        assert sorted(outer[1]) == sorted(first[1]) != sorted(whole[1])
        assert all(len(each[1]) == 30 and set(each[1]) < set(outer[1]) for each in inner)
        estimates.append(error(outer, outer) - np.mean([error(each, each) - error(each, outer) for each in inner]))
    assert_allclose(found[ENDS].astype(float), np.quantile(estimates, [0.25, 0.75]))


@pytest.mark.parametrize("is_grouped", [False, True])
def test_the_second_stage_draws_whole_groups_and_tells_a_model_whose_copies_it_has(rng, is_grouped):
    subject = np.arange(36)
    group = subject // 3 if is_grouped else subject
    frame = pd.DataFrame({"x": subject, "y": rng.normal(size=36), "g": group})
    seen = []

    def model(X, y, groups):
        seen.append((np.asarray(X)[:, 0].astype(int), groups))
        return lambda new: np.zeros(len(new))

    methods = [{"kind": "oob", "resamples": 5, "interval": TWO_STAGE}]
    validated(frame, model=model, methods=methods, predictors=["x"], group_column="g" if is_grouped else None)
    assert len(seen) == 1 + 5 + 5 * 5
    for subjects, groups in seen:
        assert len(subjects) == 36
        assert (pd.factorize(groups)[0] == pd.factorize(group[subjects])[0]).all()
        assert pd.Series(np.bincount(subjects, minlength=36)).groupby(group).nunique().max() == 1


def test_what_is_frozen_stays_frozen_in_the_second_stage(rng):
    X, y = regression(rng, 60, 30, CONTINUOUS)
    best = np.abs([np.corrcoef(column, y)[0, 1] for column in X.T]).argmax()
    methods = [{"kind": "optimism", "resamples": 10, "interval": TWO_STAGE}]
    frozen = {"steps": [{"kind": "filter", "keep": 1, "frozen": True}], "model": "ols"}
    found = validated(frame_of(X, y), pipeline=frozen, methods=methods)
    assert_allclose(found[ENDS], validated(frame_of(X[:, [best]], y), methods=methods)[ENDS])


def test_intervals_share_their_fits_and_make_as_many_as_are_planned(rng):
    fits = []

    class Counted(Logistic):
        def fit(self, batch):
            fits.append(len(batch.counts))
            return super().fit(batch)

    chosen = study(methods=EVERY_INTERVAL).scenarios[0].comparison.methods.values()
    validated(frame_of(*regression(rng, 60, 2)), model=Counted(), methods=EVERY_INTERVAL)
    by_resampler = [1, 1, 3, 10, 30, 60, 8, 8 * 9, 2 * 10]
    assert sum(fits) == sum(by_resampler) == fits_of(chosen, 60, None, 30)


@pytest.mark.parametrize("steps", [[], ["oversample", "threshold"]])
def test_blocks_threads_and_company_change_no_interval_and_no_interval_changes_an_estimate(rng, monkeypatch, steps):
    frame = frame_of(*regression(rng, 70, 3))
    options = {"pipeline": {"steps": steps, "model": "logistic"}, "measures": ["auc", "error_rate", "sensitivity"]}
    together = validated(frame, methods=EVERY_INTERVAL, **options)
    monkeypatch.setattr(sharing, "BLOCK_CELLS", 1)
    for label, method in EVERY_INTERVAL.items():
        alone = validated(frame, methods={label: method}, jobs=3, **options)
        pd.testing.assert_frame_equal(alone, together.loc[[label]], check_exact=True)
        plain = validated(frame, methods={label: {k: v for k, v in method.items() if k != "interval"}}, **options)
        assert alone["estimate"].equals(plain["estimate"])
    assert together.loc[together["interval"] != "", ENDS].notna().all(axis=None)


@pytest.mark.parametrize(
    "population", [{"kind": "logistic", "prevalence": 0.4, "auc": 0.75}, {"kind": "linear", "r2": 0.4}]
)
@pytest.mark.slow
def test_an_external_interval_of_every_measure_has_its_level(population):
    outcome = BINARY if "auc" in population else CONTINUOUS
    measures = [each.kind for each in MEASURES if each.outcome == outcome or each is CalibrationSlope]
    method = {"kind": "external", "n": 400, "interval": {"kind": "test_set", "resamples": 100}}
    results = run(population={**population, "p": 3}, methods=[method], measures=measures, level=0.8, replications=300)
    assert_covers(results.summary(), 0.8)


@pytest.mark.slow
def test_with_groups_an_interval_has_its_level_and_one_by_row_falls_short():
    clusters = {"size": 8, "icc": 0.7, "predictor_icc": 0.9}
    methods = {
        "groups": {"kind": "split", "test": 0.5, "interval": "standard_error"},
        "resampled": {"kind": "split", "test": 0.5, "interval": {"kind": "bootstrap", "resamples": 100}},
        "external": {"kind": "external", "interval": "standard_error"},
        "rows": {"kind": "split", "test": 0.5, "interval": "standard_error", "by": "row"},
    }
    population = {"kind": "logistic", "p": 2, "prevalence": 0.4, "auc": 0.7, "clusters": clusters}
    design = {"sample": {"n": 1600}, "measures": ["auc", "brier", "calibration_slope"], "replications": 200}
    results = run(population=population, methods=methods, level=0.8, **design)
    assert_covers(results.summary(methods=["external"]), 0.8)
    splits = results.summary("training").query("measure != 'brier'").set_index("method", drop=False)
    assert_covers(splits.drop("rows"), 0.8)
    assert (splits.loc["rows", "coverage"] + 4 * splits.loc["rows", "coverage_mcse"] < 0.8).all()


@pytest.mark.parametrize("measure", [AUC(), Brier(), MSE()], ids=lambda measure: measure.kind)
@given(seed=st.integers(0, 2**32), copies=st.integers(2, 4))
def test_copies_of_a_row_in_its_group_add_no_information(measure, seed, copies):
    X, y = regression(np.random.default_rng(seed), 40, 1, measure.outcome)
    prediction, rows = X[:, 0].round(1), np.arange(40).repeat(copies)
    grouped = variance_of(measure, Rows(y[rows], prediction[rows], rows))
    assert grouped.value == pytest.approx(variance_of(measure, Rows(y, prediction, None)).value)
    assert grouped.degrees == 39


def test_the_clustered_variance_of_the_auc_equals_obuchowski_s_sums(rng):
    X, y = regression(rng, 90, 1)
    x, groups = X[:, 0].round(1), np.unique(rng.integers(25, size=90), return_inverse=True)[1]
    order = (x[:, None] > x) + (x[:, None] == x) / 2
    pairs, (m, n) = order * np.outer(y, 1 - y), (np.bincount(groups, each) for each in (y, 1 - y))
    auc = pairs.sum() / m.sum() / n.sum()
    first = np.bincount(groups, pairs.sum(axis=1)) / n.sum() - m * auc
    second = np.bincount(groups, pairs.sum(axis=0)) / m.sum() - n * auc
    s10, s01, s11 = (
        count / (count - 1) * a @ b
        for count, a, b in (((m > 0).sum(), first, first), ((n > 0).sum(), second, second), (len(m), first, second))
    )
    expected = s10 / m.sum() ** 2 + s01 / n.sum() ** 2 + 2 * s11 / m.sum() / n.sum()
    assert variance_of(AUC(), Rows(y, x, groups)).value == pytest.approx(expected)


def test_the_clustered_variance_of_a_slope_is_that_of_statsmodels(rng):
    import statsmodels.api as sm

    groups = np.arange(120) // 4
    for outcome, family in ((BINARY, sm.families.Binomial()), (CONTINUOUS, sm.families.Gaussian())):
        X, y = regression(rng, 120, 1, outcome)
        options = {"groups": groups, "use_correction": False}
        fit = sm.GLM(y, sm.add_constant(X), family).fit(cov_type="cluster", cov_kwds=options, tol=1e-12)
        found = variance_of(CalibrationSlope().for_outcome(outcome), Rows(y, X[:, 0], groups))
        assert found.value == pytest.approx(fit.bse[1] ** 2 * 30 / 29)


def test_nested_folds_of_groups_of_copies_are_those_of_the_rows(rng):
    X, y = regression(rng, 30, 2, CONTINUOUS)
    rows, method = np.arange(30).repeat(3), NestedCV(folds=3, repeats=4)
    single, grouped = (
        method.estimate(Trial(Recipe(Pipeline(model="ols"), sample, Seed()), [MSE()], Seed()), MSE())
        for sample in (Sample(X, y, CONTINUOUS), Sample(X[rows], y[rows], CONTINUOUS, groups=rows))
    )
    assert grouped.value == pytest.approx(single.value)
    widening = (grouped.upper - grouped.lower) / (single.upper - single.lower)
    assert widening == pytest.approx(stats.t.ppf(0.975, 29) / stats.norm.ppf(0.975))


@pytest.mark.parametrize("replication", range(4))
def test_the_interval_of_the_best_of_several_splits_is_that_split_s(replication):
    method = {"kind": "split", "best_of": 6, "interval": "test_set"}
    replay = study(methods=[method], measures=["brier"]).replay(replication)
    best = replay.scores.query("method == 'split'")["score"].argmin()
    rows = replay.sample[replay.resamples["split"][best] == 0].to_numpy()
    losses = Brier().losses(rows[:, -1], replay.fit("split", best).fitted.predict(rows[:, :-1]))[0]
    assert_allclose(
        replay.estimates.loc[0, ENDS].astype(float), stats.norm.interval(0.95, losses.mean(), stats.sem(losses))
    )


def test_a_measure_of_your_own_gets_no_other_measure_s_formula(rng):
    class Raised(Brier):
        kind = "raised"

        def score(self, y, prediction, weights):
            return 5 + super().score(y, prediction, weights)

    class Quartic(MeanLoss):
        kind, outcome, better = "quartic", BINARY, "lower"

        def losses(self, y, prediction):
            return Brier().losses(y, prediction) ** 2

    assert not has_standard_error(Raised())
    methods = [{"kind": "split", "interval": "test_set"}, {"kind": "nested_cv", "repeats": 1}]
    table = validated(frame_of(*regression(rng, 80, 2)), methods=methods, measures=[Raised(), Quartic()])
    assert list(table["interval"]) == ["bootstrap", "standard_error", "nested_cv"]
    assert ((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"])).all()


@given(seed=st.integers(0, 2**32), events=st.integers(1, 4), is_grouped=st.booleans())
def test_on_degenerate_data_ends_are_ordered_and_possible_or_both_missing(seed, events, is_grouped):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.integers(2, size=20), "b": rng.normal(size=20) * rng.integers(2), "y": 0})
    frame.loc[: events - 1, "y"] = 1
    methods = {label: method for label, method in EVERY_INTERVAL.items() if label.startswith(("s", "cv", "n", "632p"))}
    groups = {"group_column": "g"} if is_grouped else {"predictors": ["a", "b"]}
    table = validated(frame.assign(g=rng.permutation(20) // 2), methods=methods, **groups)
    lower, upper = table["lower"], table["upper"]
    assert lower.isna().equals(upper.isna())
    assert lower[table["estimate"].isna()].isna().all()
    assert not (lower > upper).any()
    assert table[ENDS].drop("calibration_slope", level="measure").stack().dropna().between(0, 1).all()


def test_a_repeat_with_a_failed_fit_is_left_out_and_counted(rng):
    frame, calls = frame_of(*regression(rng, 40, 2, CONTINUOUS)), []

    def model(X, y):
        calls.append(1)
        if len(calls) == 3:
            raise ValueError("no")
        return lambda new: np.full(len(new), np.mean(y))

    for method in ({"kind": "nested_cv"}, {"kind": "cv_pooled", "interval": "naive"}):
        calls.clear()
        row = validated(frame, model=model, methods=[{**method, "folds": 3, "repeats": 2}], measures=["mse"]).iloc[0]
        assert (row["failed"], row["undefined"]) == (1, 1)
        assert row["lower"] < row["estimate"] < row["upper"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"kind": "cv", "interval": "two_stage"}, "cv has no interval 'two_stage'. Choose from: naive, corrected_t"),
        ({"kind": "cv", "interval": "corected"}, "Did you mean 'corrected_t'"),
        ({"kind": "cv", "interval": True}, "unknown interval 'True'"),
        ({"kind": "cv", "interval": "nested_cv"}, "nested_cv is a method"),
        ({"kind": "apparent", "interval": "naive"}, "unknown key 'interval'"),
        ({"kind": "split", "interval": "corrected_t"}, "needs several splits"),
        ({"kind": "split", "repeats": 2, "interval": "delong"}, "single test set"),
        ({"kind": "nested_cv", "folds": 2}, "folds should be greater than or equal to 3"),
        ({"kind": "nested_cv", "folds": 31}, "two rows each, but there are 60"),
        ({"kind": "nested_cv", "repeats": 10**6}, "above the limit"),
        ({"kind": "oob", "resamples": 10_000, "interval": "two_stage"}, "above the limit"),
    ],
)
def test_an_interval_that_cannot_be_had_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        run(methods=[method])


def test_a_pair_without_an_interval_keeps_its_estimate_and_gets_a_note(rng):
    methods = [Optimism(resamples=5, interval="location_shifted"), {"kind": "nested_cv", "repeats": 1}]
    validation = simstudy.validate(frame_of(*regression(rng, 80, 2)), "y", methods=methods)
    table = validation.table.set_index(["method", "measure"])
    assert table["estimate"].notna().all()
    assert list(table["lower"].isna()) == [False, False, True, False]
    assert any("No interval for calibration_slope from optimism" in note for note in validation.notes)
    assert "Left out: nested_cv is not defined for auc." in validation.notes


def test_nested_folds_that_undersampling_has_emptied_give_no_interval(rng):
    frame = pd.DataFrame({"x": rng.normal(size=40), "y": np.arange(40) < 4})
    pipeline = {"steps": [{"kind": "undersample", "frozen": True}], "model": {"kind": "ridge", "penalty": 1}}
    row = validated(frame, pipeline=pipeline, methods=[{"kind": "nested_cv", "repeats": 2}], measures=["brier"]).iloc[0]
    assert 0 < row["estimate"] < 1
    assert row[ENDS].isna().all()


def test_your_own_model_gives_the_same_intervals_in_other_processes(rng, monkeypatch):
    frame = frame_of(*regression(rng, 50, 2))
    options = {"model": GaussianNB(), "methods": [EVERY_INTERVAL["nested"], EVERY_INTERVAL["oob two_stage"]]}
    here = validated(frame, **options)
    monkeypatch.setattr(sharing, "_SECONDS_WORTH_PROCESSES", 0)
    pd.testing.assert_frame_equal(validated(frame, jobs=2, **options), here, check_exact=True)
