"""What must hold for every batch model, measure and component. Whole pipelines have theirs in `pipelines/`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from simstudy import populations
from simstudy.components import to_plain
from simstudy.measures import MEASURES, CalibrationSlope
from simstudy.pipelines import MODELS, STEPS, Model, Pipeline
from simstudy.records import CONTINUOUS, Batch, Cases
from simstudy.study import SampleSize
from simstudy.study.settings import Settings
from simstudy.validation import METHODS
from support import bootstrap_counts, fit_once, regression

every_model = pytest.mark.parametrize(
    "model", [model() for model in MODELS if issubclass(model, Model)], ids=lambda model: model.kind
)
every_measure = pytest.mark.parametrize(
    "measure",
    [*(measure() for measure in MEASURES), CalibrationSlope().for_outcome(CONTINUOUS)],
    ids=lambda measure: type(measure).__name__,
)
REQUIRED = {
    "filter": {"keep": 3},
    "sklearn": {"estimator": "sklearn.svm.SVC", "params": {"C": 2.0}},
    "function": {"function": "support:fit_once"},
}
seeds = st.integers(0, 2**32)


def problem(seed, model):
    """Small enough that rare columns vanish from resamples and that some fits separate."""
    rng = np.random.default_rng(seed)
    X, y = regression(rng, rng.integers(40, 120), rng.integers(1, 6), model.outcome)
    X[:, 1::2] = X[:, 1::2] > 1.5
    return X, y, bootstrap_counts(rng, 4, len(y))


def scored_rows(seed, measure):
    rng = np.random.default_rng(seed)
    X, y = regression(rng, 40, 3, measure.outcome)
    return y, X.T.round(1), bootstrap_counts(rng, 3, len(y))


@every_model
@given(seed=seeds)
def test_a_model_takes_counts_as_repeated_rows(model, seed):
    X, y, counts = problem(seed, model)
    rows = np.repeat(np.arange(len(y)), counts[0].astype(int))
    counted, repeated = model.fit(Batch(X, y, counts[:1])), fit_once(model, X[rows], y[rows])
    assert counted.status == repeated.status
    # A separated fit is far along a flat direction, where rounding counts for more.
    assert_allclose(counted.predict(X), repeated.predict(X), rtol=0, atol=1e-3 if counted.status[0] else 1e-9)


@every_model
@given(seed=seeds, garbage=st.sampled_from([np.nan, np.inf, 1e12, 1.0]))
def test_rows_with_count_zero_change_no_fit(model, seed, garbage):
    X, y, counts = problem(seed, model)
    corrupt_X, corrupt_y = X.copy(), y.copy()
    corrupt_X[counts[0] == 0] = garbage
    corrupt_y[counts[0] == 0] = garbage if np.isnan(garbage) else 1
    clean = model.fit(Batch(X, y, counts[:1]))
    corrupt = model.fit(Batch(corrupt_X, corrupt_y, counts[:1], start=fit_once(model, corrupt_X, corrupt_y)))
    assert corrupt.status == clean.status
    assert_allclose(corrupt.predict(X), clean.predict(X), rtol=0, atol=1e-9)


@every_model
@given(seed=seeds)
def test_a_batch_equals_its_fits_done_singly(model, seed):
    X, y, counts = problem(seed, model)
    start = fit_once(model, X, y)
    singly = [model.fit(Batch(X, y, row[None], start)).predict(X)[0] for row in counts]
    assert_array_equal(model.fit(Batch(X, y, counts, start)).predict(X), singly)


@every_measure
@given(seed=seeds)
def test_a_measure_takes_weights_as_repeated_rows_on_any_scale(measure, seed):
    y, prediction, counts = scored_rows(seed, measure)
    rows = np.repeat(np.arange(len(y)), counts[0].astype(int))
    repeated = measure(y[rows], prediction[0, rows], np.ones(len(rows)))
    assert_allclose(measure(y, prediction[0], counts[0] / 7), repeated, atol=1e-9)


@every_measure
@given(seed=seeds)
def test_a_measure_of_a_batch_equals_its_scores_taken_singly(measure, seed):
    y, prediction, counts = scored_rows(seed, measure)
    parts = np.stack([counts, counts == 0])
    singly = [[measure(y, *each) for each in zip(prediction, weights, strict=True)] for weights in parts]
    assert_allclose(measure(y, prediction, parts), singly, atol=1e-12)


@every_measure
def test_a_measure_of_no_rows_is_undefined(measure):
    y, prediction, _ = scored_rows(0, measure)
    assert np.isnan(measure(y, prediction, np.zeros_like(prediction))).all()


@pytest.mark.parametrize("measure", [measure() for measure in MEASURES if measure.better], ids=lambda each: each.kind)
def test_direction_and_no_information_value(measure):
    y, prediction, counts = scored_rows(0, measure)
    n = len(y)
    all_pairs = measure(np.repeat(y, n), np.tile(prediction[0], n), np.outer(counts[0], counts[0]).ravel())
    assert measure.no_information(Cases(y, prediction[0], counts[0])) == pytest.approx(all_pairs)
    perfect = measure(y, y if measure.outcome == CONTINUOUS else 20 * y - 10, counts[0])
    assert (perfect > all_pairs) == (measure.better == "higher")


@pytest.mark.parametrize(
    "population",
    [
        populations.Logistic(p=4, signal=2, prevalence=0.2, auc=0.7, correlation=populations.AR1(rho=0.3)),
        populations.Linear(p=2, r2=0.3, correlation=populations.Exchangeable(rho=0.2)),
        populations.Linear(
            coefficients=[1, 2],
            predictors=populations.Binary(prevalences=[0.2, 0.4]),
            correlation=populations.Matrix(values=[[1, 0.1], [0.1, 1]]),
        ),
        populations.Linear(
            p=6,
            r2=0.3,
            decay=0.5,
            terms={"x1^2": 1},
            predictors=[populations.Categorical(shares=[0.5, 0.5]), populations.Skewed(count=2), "normal"],
            correlation=populations.Modules(count=2, loading=[0.7, 0.3], latent=True),
            clusters=populations.Clusters(size=2, icc=0.1),
            missing=populations.Missing(share=0.1),
            noise=populations.Noise(df=4),
        ),
        populations.Logistic(predictors=populations.Real(data="patients.csv"), prevalence=0.2, auc=0.7),
        populations.Cohort(data="patients.csv", outcome="state", predictors=["age"], event="dead"),
        populations.Generator(source="support:regression", params={"p": 2}),
    ],
)
@pytest.mark.parametrize("defaults", [True, False])
def test_components_survive_the_round_trip_through_plain_data(population, defaults):
    settings = Settings(
        population=population,
        external=populations.Shift(mean=[1, 2]),
        sample=SampleSize(epv=5, events="random"),
        pipelines={
            model.kind: Pipeline(
                steps=[step(**REQUIRED.get(step.kind, {})) for step in STEPS],
                model=model(**REQUIRED.get(model.kind, {})),
            )
            for model in MODELS
        },
        methods={"repeated": {"kind": "cv", "repeats": 3}} | {method.kind: method() for method in METHODS},
        measures={"low": {"kind": "net_benefit", "threshold": 0.1}} | {each.kind: each() for each in MEASURES},
    )
    assert (
        Settings.model_validate(json.loads(json.dumps(to_plain(settings, defaults=defaults)))).plain()
        == settings.plain()
    )
