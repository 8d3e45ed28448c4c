"""Redo each method from the numbers in its methods text, and compare that with what ran."""

import re

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier

import simstudy
from simstudy.figures.sheets import Sheet
from simstudy.resampling import Bootstrap
from simstudy.study import experiments
from simstudy.validation import CV
from support import STUDY, STUDY_FILE, study


class Example:
    """The methods text of a study with one method, beside its first replication."""

    def __init__(self, method, **changes):
        example_study = study(**{"replications": 1, "methods": {"m": method}, "measures": ["auc"], **changes})
        results = example_study.run(jobs=1, progress=False)
        self.text, self.estimate = results.methods_text(), results.estimates["estimate"].item()
        self.replay = example_study.replay(0)
        self.y = self.replay.sample["y"].to_numpy()
        self.X = self.replay.sample.filter(regex=r"^x\d").to_numpy()

    @property
    def counts(self):
        return self.replay.resamples["m"].astype(int)

    def find_numbers(self, phrase):
        """Return the numbers that stand for # where the text has `phrase`."""
        match = re.search(re.escape(phrase).replace(r"\#", r"(\d+(?:\.\d+)?)"), self.text)
        assert match, self.text
        return [float(number) for number in match.groups()]

    def predict(self, counts):
        """Return the risks of logistic regression by maximum likelihood, fitted independently of simstudy."""
        model = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10)
        return model.fit(self.X.repeat(counts, axis=0), self.y.repeat(counts)).predict_proba(self.X)[:, 1]

    def compute_auc(self, counts, weights):
        return roc_auc_score(self.y, self.predict(counts), sample_weight=weights)

    def compute_held_out_aucs(self):
        return np.array([self.compute_auc(counts, counts == 0) for counts in self.counts])

    def compute_apparent_auc(self):
        return self.compute_auc(np.ones(len(self.y), int), None)


def test_split_text_gives_held_out_proportion_strata_and_selection():
    example = Example({"kind": "split", "test": 0.25, "best_of": 3}, sample={"n": 80, "events": 24})
    (percentage,) = example.find_numbers("A random #% of the sample was held out")
    (split_count,) = example.find_numbers("The best score of # such splits was reported")
    row_count, event_count = example.find_numbers("A sample had # subjects, of whom exactly # had the event")
    example.find_numbers("Splits and folds were stratified by the binary outcome")
    example.find_numbers("logistic regression, fitted by maximum likelihood")
    assert (len(example.y), example.y.sum(), len(example.counts)) == (row_count, event_count, split_count)
    assert set((example.counts == 0).sum(axis=1)) == {percentage / 100 * row_count}
    assert set((example.counts == 0) @ example.y) == {percentage / 100 * event_count}
    assert example.estimate == pytest.approx(example.compute_held_out_aucs().max())


def test_cv_text_gives_folds_repeats_and_averaging():
    example = Example({"kind": "cv", "folds": 4, "repeats": 3})
    (fold_count,) = example.find_numbers("In #-fold cross-validation, each fold was scored by itself")
    (repeat_count,) = example.find_numbers("That was repeated # times, and averaged")
    assert len(example.counts) == fold_count * repeat_count
    assert set((example.counts == 0).sum(axis=0)) == {repeat_count}
    assert np.ptp((example.counts == 0) @ example.y) <= 1
    assert example.estimate == pytest.approx(example.compute_held_out_aucs().mean())


@pytest.mark.parametrize("method", [{"kind": "cv_pooled", "folds": 4}, "loo"])
def test_pooled_text_gives_one_score_of_all_held_out_predictions(method):
    example = Example(method)
    example.find_numbers("were scored together")
    risks = sum(example.predict(counts) * (counts == 0) for counts in example.counts)
    assert example.estimate == pytest.approx(roc_auc_score(example.y, risks))


def test_optimism_text_gives_its_formula():
    example = Example({"kind": "optimism", "resamples": 7})
    phrase = "the mean optimism of # bootstrap resamples: the score of a resample's fit on that resample less its score"
    assert [len(example.counts)] == example.find_numbers(phrase)
    optimisms = [example.compute_auc(counts, counts) - example.compute_auc(counts, None) for counts in example.counts]
    assert example.estimate == pytest.approx(example.compute_apparent_auc() - np.mean(optimisms))


def test_632_text_gives_its_weights():
    example = Example({"kind": "632", "resamples": 7})
    phrase = "The apparent score was weighted by #, and the out-of-bag score of # bootstrap resamples by #"
    apparent_weight, resample_count, oob_weight = example.find_numbers(phrase)
    assert len(example.counts) == resample_count
    expected = apparent_weight * example.compute_apparent_auc() + oob_weight * example.compute_held_out_aucs().mean()
    assert example.estimate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("method", "phrase", "get_weights"),
    [
        ({"kind": "oob"}, "the rows left out", lambda counts: counts == 0),
        ({"kind": "bootstrap_score", "rows": "all"}, "the whole sample", lambda counts: None),
        (
            {"kind": "bootstrap_score", "rows": "drawn"},
            "the rows that it had drawn, each once",
            lambda counts: counts > 0,
        ),
    ],
)
def test_bootstrap_text_gives_scored_rows(method, phrase, get_weights):
    example = Example(method | {"resamples": 7})
    assert [len(example.counts)] == example.find_numbers(f"each of # bootstrap resamples was scored on {phrase}")
    aucs = [example.compute_auc(counts, get_weights(counts)) for counts in example.counts]
    assert example.estimate == pytest.approx(np.mean(aucs))


@pytest.mark.parametrize("predictor_count", [3, 30])
def test_auto_text_gives_rule_that_selects_auc_estimator(predictor_count):
    population = STUDY["population"] | {"p": predictor_count}
    methods = {kind: {"kind": kind, "resamples": 20} for kind in ("auto", "oob", "632plus")} | {"apparent": "apparent"}
    results = study(population=population, methods=methods, measures=["auc"]).run(jobs=1, progress=False)
    phrase = r"The AUC was the out-of-bag one if the apparent AUC was above ([\d.]+), and else the \.632\+ one"
    threshold = float(re.search(phrase, results.methods_text())[1])
    estimates = results.estimates.pivot(index="replication", columns="method", values="estimate")
    is_above = estimates["apparent"] > threshold
    assert is_above.any() == (predictor_count == 30)
    assert estimates["auto"].tolist() == estimates["oob"].where(is_above, estimates["632plus"]).tolist()


@pytest.mark.parametrize("unit", ["group", "row"])
def test_text_says_whether_groups_were_kept_together(unit):
    population = STUDY["population"] | {"clusters": {"size": 3, "icc": 0.2}}
    example = Example({"kind": "cv", "folds": 4, "by": unit}, population=population)
    assert example.find_numbers("groups of #") == [example.replay.sample["group"].value_counts().max()]
    are_groups_intact = np.ptp(example.counts.reshape(4, -1, 3), axis=2).max() == 0
    assert ("Whole groups took the place of subjects" in example.text) == are_groups_intact
    assert ("A group's stratum was" in example.text) == are_groups_intact
    assert ("Single records were resampled" in example.text) != are_groups_intact


@pytest.mark.parametrize("is_frozen", [False, True])
def test_text_says_whether_selection_was_repeated(is_frozen):
    pipeline = {"steps": [{"kind": "filter", "keep": 2, "frozen": is_frozen}], "model": "logistic"}
    population = STUDY["population"] | {"p": 20}
    example = Example({"kind": "oob", "resamples": 10}, population=population, pipelines={"filtered": pipeline})
    is_selected = example.replay.fits.filter(regex=r"^x\d") != 0
    assert [*set(is_selected.sum(axis=1))] == example.find_numbers("A filter kept the # predictors")
    is_constant = len(is_selected.drop_duplicates()) == 1
    assert ("decided once on the whole sample" in example.text) == is_constant
    assert ("All of the modelling was done again" in example.text) != is_constant


def test_text_does_not_call_folds_of_user_method_stratified():
    class UnstratifiedCV(CV):
        @property
        def resampler(self):
            return Bootstrap(resamples=3)

    assert "stratified" not in Example(UnstratifiedCV()).text
    methods = {"split": "split", "nested": {"kind": "nested_cv", "folds": 3, "repeats": 1}}
    text = study(methods=methods, replications=1).run(jobs=1, progress=False).methods_text()
    assert "Splits and folds, except those of nested cross-validation, were stratified" in text


def test_text_gives_threshold_that_was_applied():
    example = Example("apparent", measures=[{"kind": "sensitivity", "threshold": 0.35}])
    (threshold,) = example.find_numbers("the sensitivity at a risk threshold of #")
    risks = example.predict(np.ones(len(example.y), int))[example.y == 1]
    assert example.estimate == pytest.approx(np.mean(risks > threshold))

    estimator = FixedThresholdClassifier(LogisticRegression(C=1e12), threshold=0.2)
    example = Example("apparent", measures=["sensitivity"], pipelines={"own": estimator})
    example.find_numbers("the sensitivity at the estimator's decision threshold if it had its own")
    assert example.estimate == pytest.approx(np.mean(risks > 0.2))


def test_population_text_gives_prevalence_correlation_and_auc_of_large_sample():
    population = STUDY["population"] | {"correlation": {"kind": "ar1", "rho": 0.4}}
    example = Example("apparent", population=population, sample={"n": (row_count := 100_000)})
    (prevalence,) = example.find_numbers("with a prevalence of #")
    (correlation,) = example.find_numbers("first-order autoregressive correlation of #")
    (auc,) = example.find_numbers("the true model an AUC of #")
    assert example.y.mean() == pytest.approx(prevalence, abs=4 * np.sqrt(prevalence * (1 - prevalence) / row_count))
    assert np.corrcoef(example.X.T)[0, 1:] == pytest.approx([correlation, correlation**2], abs=4 / np.sqrt(row_count))
    # The variance of an AUC is at most AUC (1 − AUC) over the size of the smaller class.
    assert example.estimate == pytest.approx(auc, abs=4 * np.sqrt(auc * (1 - auc) / example.y.sum()))


def test_text_counts_missing_estimates():
    def fit_model(X, y):
        assert y.sum() % 2
        return lambda X: expit(X[:, 0])

    results = study(pipelines={"own": fit_model}, methods=["split"], replications=10).run(jobs=1, progress=False)
    missing_count = results.estimates[["estimate", "truth"]].isna().any(axis=1).sum()
    assert missing_count
    assert f"Of 20 estimates, {missing_count} were missing or had no truth" in results.methods_text()


@pytest.fixture
def shipped_file(tmp_path, monkeypatch):
    """A small stand-in for the shipped experiments."""
    path = tmp_path / "small.toml"
    path.write_text(f'title = "A small study"\n{STUDY_FILE}\n[[figures]]\nkind = "dots"\ntitle = "A finding"\n')
    monkeypatch.setattr(experiments, "shipped_experiments", lambda: {"small": path})
    monkeypatch.setattr(experiments, "_load_designs_by_title", experiments._load_designs_by_title.__wrapped__)
    return path


@pytest.mark.parametrize(
    ("overrides", "title"),
    [
        ({}, "A finding"),
        ({"replications": 4, "seed": 1, "style": {"width": 85}}, "A finding"),
        ({"replications": 2}, "A small study"),
        ({"seed": 2}, "A small study"),
        ({"sample": {"n": 50}}, "A small study"),
        ({"replications": 2, "figures": [{"kind": "dots", "title": "Mine"}]}, "Mine"),
    ],
)
def test_title_states_finding_only_for_shipped_design(shipped_file, overrides, title):
    results = simstudy.Study.from_toml(shipped_file, **overrides).run(jobs=1, progress=False)
    assert results.figure("dots").get_suptitle() == title


def test_title_of_incomplete_shipped_run_states_no_finding(shipped_file, tmp_path, small_tasks):
    simstudy.Study.from_toml(shipped_file).run(tmp_path / "run", jobs=1, progress=False, figures=False)
    max(tmp_path.glob("run/estimates/*")).unlink()
    results = simstudy.load(tmp_path / "run")
    assert Sheet.of(results.figures["dots"], results).instructions.figure.title == "A small study"


@pytest.mark.parametrize("name", experiments.shipped_experiments())
def test_shipped_titles_are_findings_only_of_their_own_design(name):
    shipped_study = simstudy.Study.from_toml(name)
    for figure in shipped_study.figures:
        assert not experiments.is_unsupported_finding(figure.title, shipped_study._get_settings())
        assert experiments.is_unsupported_finding(figure.title, shipped_study._get_settings() | {"replications": 2})
