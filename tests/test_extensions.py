"""Measures, methods and resamplers of the user's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from typer.testing import CliRunner

import simstudy
from simstudy import InputError, populations
from simstudy.cli import app
from simstudy.measures import MAE, MSE, Brier, MeanLoss, Measure, Sensitivity, weighted_mean
from simstudy.records import BINARY, CONTINUOUS, Sample, Size
from simstudy.resampling import Drawn
from simstudy.validation import Method, Part
from support import STUDY_FILE, frame_of, linear_fit, regression, run, validated

MINE = """
from scipy.special import expit
from simstudy.measures import MeanLoss
from simstudy.records import BINARY
from simstudy.resampling import Bootstrap
from simstudy.validation import Method, Part

class Power(MeanLoss):
    kind, outcome, better = "power", BINARY, "lower"
    power: float = 2.0

    def losses(self, y, prediction):
        return abs(expit(prediction) - y) ** self.power

class Left(Method):
    kind, parts = "left", (Part.HELD_OUT,)

    @property
    def resampler(self):
        return Bootstrap(resamples=200)

    def estimate(self, trial, measure):
        return trial.average(self.resampler, *trial.scores(self.resampler, measure, *self.parts))
"""


class Within(MeanLoss):
    kind, outcome, better = "within", CONTINUOUS, "higher"
    distance: float = 1.0

    def losses(self, y, prediction):
        return 1.0 * (np.abs(prediction - y) < self.distance)


class Fixed(Drawn):
    rows: tuple = ()

    def draw(self, units, rng):
        return self.rows or rng.multinomial(units // 2, np.full(units, 1 / units), 20)


def truth_of(population, coefficients, **measures):
    sample = population.draw(Size(20), np.random.default_rng(1))
    return {label: each.value for label, each in population.truth(linear_fit(coefficients), sample, measures).items()}


@pytest.mark.parametrize("coefficients", [[0.1, 0.4, 0.6], [0.3, 0, 0], [0, 0.5, 0.5]])
@pytest.mark.parametrize("distance", [0.3, 1.0, 2.5])
def test_a_measure_that_jumps_with_the_error_has_its_closed_form(coefficients, distance):
    population = populations.Linear(coefficients=[0.5, 0.5])
    errors = stats.norm(coefficients[0], np.sqrt(1 + np.sum((np.array(coefficients[1:]) - 0.5) ** 2)))
    truth = truth_of(population, coefficients, within=Within(distance=distance))["within"]
    assert truth == pytest.approx(errors.cdf(distance) - errors.cdf(-distance), abs=1e-4)


@pytest.mark.parametrize("noise", [{}, {"df": 4}, {"sd_ratio": 5}])
def test_copies_of_built_in_measures_have_their_truths(noise):
    population = populations.Linear(p=2, r2=0.4, noise=noise)
    copies = {kind.kind: type("Copy", (kind,), {"__module__": __name__})() for kind in (MSE, MAE)}
    found = truth_of(population, [0.1, 0.4, 0.7], **copies)
    assert found == pytest.approx(truth_of(population, [0.1, 0.4, 0.7], mse=MSE(), mae=MAE()), abs=1e-4)


def test_a_threshold_that_a_measure_does_not_declare_costs_little_accuracy():
    class Caught(Measure):
        kind, outcome, better = "caught", BINARY, "higher"

        def score(self, y, prediction, weights):
            return weighted_mean(1.0 * (prediction >= np.log(0.3 / 0.7)), weights * y)

    population = populations.Logistic(p=2, prevalence=0.3, auc=0.75)
    found = truth_of(population, [-1, 0.5, 0.8], own=Caught(), built_in=Sensitivity(threshold=0.3))
    assert found["own"] == pytest.approx(found["built_in"], abs=1e-4)


def test_a_measure_that_grows_with_the_rows_has_no_truth(caplog):
    class Total(Brier):
        kind = "total"

        def score(self, y, prediction, weights):
            return super().score(y, prediction, weights) * weights.sum(axis=-1)

    estimates = run(measures=[Total()]).estimates
    assert estimates["estimate"].notna().all()
    assert estimates["truth"].isna().all()
    assert "total changes with the number of rows" in caplog.text


def test_a_study_file_and_the_command_line_take_them_by_name(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    measures = 'measures = { brier = "brier", own = { kind = "mine:Power", power = 2 } }'
    text = STUDY_FILE.replace('measures = ["auc"]', measures) + 'left = "mine:Left"\noob = "oob"\n'
    (tmp_path / "study.toml").write_text(text)
    results = simstudy.Study.from_toml("study.toml").run("out", jobs=2, progress=False, figures=False)
    rows = results.estimates.set_index(["method", "measure"]).sort_index()[["estimate", "truth"]]
    assert_allclose(rows.loc["left", "own"], rows.loc["oob", "brier"], atol=1e-7)
    assert CliRunner().invoke(app, ["replay", "out", "--replication", "1"]).exit_code == 0

    frame_of(*regression(rng, 50, 2)).to_csv("data.csv", index=False)
    options = ["--outcome=y", "--methods=mine:Left,oob", "--measures=mine:Power,brier", "--format=csv"]
    lines = CliRunner().invoke(app, ["validate", "data.csv", *options]).stdout.splitlines()[1:]
    estimates = [float(line.split(",")[2]) for line in lines]
    assert estimates == pytest.approx([estimates[0]] * 4)


def test_a_resampler_that_draws_units_keeps_groups_whole(rng):
    groups = np.arange(60) // 3
    counts = Fixed().plan(Sample(*regression(rng, 60, 2), BINARY, groups=groups), rng).counts(slice(None))
    assert (counts == counts[:, ::3].repeat(3, axis=1)).all()
    assert (counts.sum(axis=1) == 30).all()


@pytest.mark.parametrize("rows", [(1, 1, 1), ((1, 1),), ((1, 256, 1),), ((1, -1, 1),), ((1, 0.5, 1),), ((0, 0, 0),)])
def test_counts_that_are_no_resample_are_refused(rows, rng):
    with pytest.raises(InputError, match=r"Fixed\.draw gave .* 3 whole counts from 0 to 255"):
        Fixed(rows=rows).plan(Sample(*regression(rng, 3, 1), BINARY), rng)


def test_mistakes_in_a_definition_are_named(rng):
    class Capital(Brier):
        better = "Lower"

    class Bare(Method):
        kind, parts = "bare", (Part.EVERYONE,)

        def estimate(self, trial, measure):
            return trial.apparent(measure)

    class Empty(Method):
        kind = "empty"

    frame = frame_of(*regression(rng, 30, 2))
    for options, message in (
        ({"measures": [Capital]}, 'Capital needs better = "higher", "lower" or None'),
        ({"methods": [Bare]}, r"Bare\.estimate returned a float"),
        ({"methods": [Empty]}, "Empty lacks estimate"),
        ({"methods": ["simstudy.measures:Brier"]}, "is no method. Name a subclass of Method"),
    ):
        with pytest.raises(InputError, match=message):
            validated(frame, **options)
