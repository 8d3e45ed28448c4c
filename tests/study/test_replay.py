import io
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import simstudy
from simstudy import InputError
from simstudy.errors import FitFailed
from support import STUDY, STUDY_FILE, frame_of, invoke_cli, regression, run, study

DESIGN = {
    "vary": {"sample.n": [40, 60], "population.p": [2, 4]},
    "pipelines": {
        "plain": "logistic",
        "leaky": {
            "steps": ["oversample", {"kind": "filter", "keep": 1, "frozen": True}, "threshold"],
            "model": "firth",
        },
    },
    "methods": {**STUDY["methods"], "pooled": {"kind": "cv_pooled", "folds": 3, "repeats": 2}},
}


@pytest.mark.parametrize("pipeline", DESIGN["pipelines"])
def test_the_sample_resamples_fits_and_scores_add_up_to_the_stored_row(pipeline):
    stored = run(**DESIGN).estimates.query("n == 60 and p == 2 and pipeline == @pipeline and replication == 4")
    replay = study(**DESIGN).replay(4, scenario={"n": 60, "population.p": 2}, pipeline=pipeline)
    assert replay.scenario == 2
    X, y, counts = replay.sample[["x1", "x2"]].to_numpy(), replay.sample["y"], replay.resamples["optimism"]
    fits = replay.fits.set_index("method")[["intercept", "x1", "x2"]]
    full, predictions = (fits.loc[[method]].to_numpy()[:, 1:] @ X.T for method in ("(full sample)", "optimism"))
    training = [roc_auc_score(y, each, sample_weight=own) for each, own in zip(predictions, counts, strict=True)]
    everyone = [roc_auc_score(y, each) for each in predictions]
    scores = replay.scores.query("method == 'optimism' and measure == 'auc'")
    assert_allclose(scores["score"], [*training, *everyone])
    by_hand = roc_auc_score(y, full[0]) - np.mean(np.subtract(training, everyone))
    assert stored.query("method == 'optimism' and measure == 'auc'")["estimate"].item() == pytest.approx(by_hand)
    assert_frame_equal(replay.estimates, stored.reset_index(drop=True), check_exact=True)
    assert len(replay.scores.query("method == 'pooled' and measure == 'auc'")) == 2


def test_a_moved_run_is_replayed_into_files_from_which_validate_gets_the_same_estimate(tmp_path, rng, caplog):
    frame = frame_of(*regression(rng, 300, 2)).assign(site=rng.choice(["north", "south", "west"], 300))
    (tmp_path / "a").mkdir()
    frame.to_csv(tmp_path / "a/cohort.csv", index=False)
    text = STUDY_FILE.replace(
        '"logistic"\np = 3\nprevalence = 0.3\nauc = 0.75', '"cohort"\ndata = "cohort.csv"\noutcome = "y"'
    )
    (tmp_path / "a/study.toml").write_text(text)
    results = simstudy.Study.from_toml(tmp_path / "a/study.toml", seed=8).run(tmp_path / "a/run", jobs=1, figures=False)
    home, out = shutil.move(tmp_path / "a", tmp_path / "b"), tmp_path / "replayed"

    expected = results.estimates["estimate"][2]
    assert f"{expected:.6f}" in invoke_cli("replay", home / "run", "--replication", 2, "--out", out).stdout
    assert f"{expected:.6f}" in invoke_cli("replay", home / "study.toml", "--replication", 2, "--seed", 8).stdout
    assert list(pd.read_csv(out / "fits.csv").columns[-3:]) == ["x1", "site=south", "site=west"]
    options = ["--outcome", "y", "--methods", "optimism", "--measures", "auc", "--format", "csv"]
    validated = invoke_cli(
        "validate", out / "sample.csv", "--bootstrap-counts", out / "resamples/optimism.csv", *options
    )
    assert pd.read_csv(io.StringIO(validated.stdout))["estimate"].item() == pytest.approx(expected)

    assert "may not be those" not in caplog.text
    frame[1:].to_csv(home / "cohort.csv", index=False)
    simstudy.Study.from_run(home / "run")
    assert "may not be those" in caplog.text


def test_a_fit_that_failed_is_listed_and_can_be_raised_with_its_cause():
    def fussy(X, y):
        if len(y) < 60:
            raise ArithmeticError("too few")
        return lambda X: np.full(len(X), 0.5)

    replay = study(pipelines={"fussy": fussy}).replay(0)
    assert replay.fits.query("status == 'failed'")[["method", "failure"]].to_numpy().tolist() == [
        ["split", "ArithmeticError: too few"]
    ]
    assert replay.fit().fitted.predict(np.zeros((2, 3))).shape == (1, 2)
    with pytest.raises(FitFailed) as raised:
        replay.fit("split")
    assert isinstance(raised.value.__cause__, ArithmeticError)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--pipeline plain", "has 4 scenarios. Give its number from 0 to 3"),
        ("--scenario n=60 --pipeline plain", "has 2 scenarios with n = 60"),
        ("--scenario n=60,q=2", "unknown varied key 'q'"),
        ("--scenario 4", "there is no scenario 4"),
        ("--scenario n=60,p=2", "several pipelines. Name one (--pipeline): plain, leaky"),
        ("--scenario 0 --pipeline plane", "Did you mean 'plain'?"),
        ("--seed 2", "a run has its own seed"),
    ],
)
def test_an_unclear_replay_gets_one_message(tmp_path, arguments, message):
    run(tmp_path, **{**DESIGN, "replications": 1})
    result = invoke_cli("replay", tmp_path, "--replication", 0, *arguments.split())
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr


def test_a_run_of_python_objects_cannot_be_rebuilt_from_its_folder(tmp_path, rng):
    run(tmp_path, population={"kind": "cohort", "data": frame_of(*regression(rng, 200, 2)), "outcome": "y"})
    with pytest.raises(InputError, match="Python objects"):
        simstudy.Study.from_run(tmp_path)


@pytest.mark.parametrize("interval", ["corrected_t", "none"])
def test_a_replay_prints_the_ends_of_intervals_if_there_are_any(tmp_path, interval):
    stored = study(methods={"cv": {"kind": "cv", "interval": interval}}).run(out=tmp_path / "run", figures=False)
    printed = invoke_cli("replay", tmp_path / "run", "--replication", 2, "--scenario", 0).stdout
    row = stored.estimates.query("replication == 2").iloc[0]
    assert (f"{row['lower']:.6f} {row['upper']:.6f}" in printed) == ("lower" in printed) == (interval != "none")
