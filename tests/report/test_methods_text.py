"""The methods text says what ran."""

import pytest

import simstudy
from simstudy.figures.looks import BY_KIND
from simstudy.measures import MEASURES, Brier, is_mean_loss
from simstudy.pipelines.pipeline import MODELS, STEPS
from simstudy.populations.correlation import CORRELATIONS
from simstudy.report import intervals, pipelines, populations, validation
from simstudy.study import scenario
from simstudy.validation import CV, METHODS, auto
from simstudy.validation.auto_rule import AutoRule
from support import STUDY, frame_of, regression, run

LOGISTIC = STUDY["population"]
LINEAR = {"kind": "linear", "p": 3, "r2": 0.3}


class Mine(CV):
    pass


class Sharpness(Brier):
    kind, better = "sharpness", "higher"


def text_of(**changes):
    return run(**{"replications": 2, "methods": ["split"], "measures": None, **changes}).methods_text()


def test_text_of_auto_has_the_constants_of_the_rule_that_ran(monkeypatch):
    rule = AutoRule(0.91, 0.82, 0.23, 0.74, 0.15)
    monkeypatch.setattr(auto, "RULE", rule)
    monkeypatch.setattr(scenario, "RULE", rule)
    results = run(replications=2, methods=[{"kind": "auto", "resamples": 5, "repeats": 1}], measures=None)
    monkeypatch.undo()
    text = results.methods_text()
    for phrase in ("above 0.91, and else", "above 0.82, pooled", "of 0.23 to 1 at 0.74", "more than 15% of its fits"):
        assert phrase in text


def test_text_of_auto_omits_the_rules_of_other_measures():
    text = text_of(population=LINEAR, methods=[{"kind": "auto", "resamples": 5}], measures=["calibration_slope"])
    assert "The calibration slope was a weighted mean" in text
    assert "apparent AUC" not in text
    assert "Any other measure" not in text


def test_every_built_in_kind_has_words():
    for kinds, words in (
        (METHODS, validation.METHODS),
        (MEASURES, validation.MEASURES),
        (CORRELATIONS, populations.CORRELATIONS),
    ):
        assert {member.kind for member in kinds} == set(words)
    assert {method.kind for method in METHODS if method.title} == set(BY_KIND)
    needed = {"keep": 1, "estimator": "sklearn.svm.SVC", "function": "math.sqrt"}
    for member in (*MODELS, *STEPS):
        plain = member(**{name: value for name, value in needed.items() if name in member.model_fields}).plain()
        pipeline = {"steps": [plain], "model": {"kind": "ols"}} if member in STEPS else {"steps": [], "model": plain}
        for pattern, _ in pipelines.of_pipeline({"pipelines": {"a": pipeline}}, "a"):
            assert "own step" not in pattern
            assert "own," not in pattern


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        (
            {"sample": None, "vary": {"sample.epv": [10, 5], "methods.split.test": [0.5, 0.25]}},
            [
                "50 or 100 subjects",
                "exactly 15 or 30 had",
                "25 or 50% of",
                "4 scenarios, which crossed",
                "2 replications",
            ],
            ["Efron", "external"],
        ),
        (
            {"population": LINEAR | {"noise": {"df": 5}, "signal": 2, "decay": 0.5}, "methods": ["cv", "632plus"]},
            [
                "5 degrees",
                "first 2 predictors",
                "0.5 times",
                "R² of 0.3",
                "not applied to the calibration slope",
                "1997;92",
            ],
            ["stratified", "event"],
        ),
        (
            {"vary": {"population.auc": [0.5, 0.8]}},
            ["No predictor had an effect (where population AUC was 0.5).", "an AUC of 0.8 (in some scenarios)."],
            [],
        ),
        (
            {
                "population": LOGISTIC
                | {
                    "clusters": {"size": 3, "icc": 0.2},
                    "missing": {"share": 0.1},
                    "terms": {"x1^2": 0.5},
                    "test_cases": 200,
                },
                "pipelines": {
                    "a": {"steps": ["impute", {"kind": "filter", "keep": 2, "frozen": True}], "model": "firth"}
                },
                "methods": {"rows": {"kind": "cv", "by": "row"}, "people": "cv"},
            },
            [
                "groups of 3",
                "10% of the values",
                "x1^2",
                "the outcome; this was decided once",
                "Unless stated",
                "200 new subjects",
                "whatever their group",
                "Whole groups",
            ],
            ["without simulation error"],
        ),
        (
            {
                "vary": {"sample.n": [40, 60]},
                "pipelines": {"a": "logistic", "b": {"kind": "ridge", "grid": 5}},
                "only": {"b": {"sample.n": [60]}},
                "external": {"sd": 0.5},
                "replications": {"mcse": 1e-6, "max": 3},
            },
            [
                "run only where n was 60.",
                "Of 5 penalties",
                "SD 0.5",
                "in the external population",
                "at most 1e-06, or to 3",
            ],
            [],
        ),
        (
            {"methods": [Mine(folds=3)], "measures": [Sharpness()]},
            ["own method, cv (folds = 3, repeats = 1)", "own measure sharpness"],
            ["cross-validation", "the Brier"],
        ),
    ],
)
def test_the_text_follows_the_design(changes, said, unsaid):
    text = text_of(**changes)
    assert [each for each in said if each not in text] == []
    assert [each for each in unsaid if each in text] == []


def test_a_cohort_goes_by_its_file_s_name_and_is_not_needed_for_a_report(tmp_path, rng):
    frame_of(*regression(rng, 200, 2)).to_csv(tmp_path / "ward.csv", index=False)
    run(tmp_path / "run", population={"kind": "cohort", "data": str(tmp_path / "ward.csv"), "outcome": "y"})
    (tmp_path / "ward.csv").unlink()
    text = simstudy.load(tmp_path / "run").methods_text()
    assert "from the table ward.csv. The outcome was y" in text
    assert "subjects that were not drawn" in text


def test_your_own_measure_keeps_its_optimistic_side_in_a_stored_run(tmp_path):
    run(tmp_path, measures=[Sharpness()])
    assert "A bias above 0 is optimistic" in simstudy.load(tmp_path).table().caption


@pytest.mark.parametrize(
    ("method", "said"),
    [
        ({"kind": "split", "interval": "delong"}, "The interval of the AUC was DeLong's (DeLong et al. 1988)."),
        ({"kind": "external", "interval": "test_set"}, "Other intervals were percentiles over 1,000 bootstrap"),
        ({"kind": "split", "interval": "standard_error"}, "calibration slope came from its standard error"),
        ({"kind": "split", "interval": "bootstrap"}, "Intervals were percentiles over 1,000 bootstrap"),
        ({"kind": "loo", "interval": "naive"}, "took the held-out predictions for one test set"),
        ({"kind": "cv", "interval": "naive"}, "as if they were independent"),
        ({"kind": "cv", "interval": "corrected_t"}, "(Nadeau and Bengio 2003)"),
        ({"kind": "nested_cv", "folds": 3, "repeats": 2}, "Nested 3-fold cross-validation"),
        ({"kind": "oob", "resamples": 5, "interval": "location_shifted"}, "shifted by the estimate"),
        ({"kind": "oob", "resamples": 5, "interval": {"kind": "two_stage", "inner": 3}}, "from 3 resamples of that"),
    ],
)
def test_each_interval_is_described(method, said):
    assert said in text_of(methods=[method], measures=["auc", "brier", "calibration_slope", "scaled_brier"])


def test_the_text_knows_which_measures_are_mean_losses():
    assert set(intervals.MEAN_LOSSES) == {measure.kind for measure in MEASURES if is_mean_loss(measure())}
