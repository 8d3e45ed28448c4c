import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import InputError
from simstudy.measures import AUC, Brier
from simstudy.pipelines import Logistic
from simstudy.populations import Cohort
from simstudy.records import Size
from support import fit_once, frame_of, regression, run


@pytest.fixture
def frame(rng):
    X, y = regression(rng, 400, 3)
    return frame_of(X.round(), y)


@pytest.mark.parametrize("size", [Size(100), Size(100, 20)])
def test_truth_is_measured_on_the_subjects_not_drawn(rng, frame, size):
    cohort = Cohort(data=frame, outcome="y")
    sample = cohort.draw(size, rng)
    assert len(set(sample.drawn)) == 100
    assert size.events in (None, sample.y.sum())
    assert (frame.iloc[sample.drawn].to_numpy() == np.column_stack([sample.X, sample.y])).all()

    fitted, rest = fit_once(Logistic(), sample.X, sample.y), frame.drop(index=sample.drawn)
    prediction = fitted.predict(rest.drop(columns="y").to_numpy())[0]
    measures = {"auc": AUC(), "brier": Brier()}
    expected = {label: measure(rest["y"], prediction, np.ones(300)) for label, measure in measures.items()}
    assert cohort.truth(fitted, sample, measures) == {
        label: (pytest.approx(each), 0) for label, each in expected.items()
    }


def test_a_relative_path_starts_at_the_study_file_and_does_not_key_the_samples(frame, tmp_path):
    frame.to_csv(tmp_path / "patients.csv", index=False)
    path = tmp_path / "study.toml"
    path.write_text('seed = 3\n[population]\nkind = "cohort"\ndata = "patients.csv"\noutcome = "y"\n[sample]\nepv = 9')
    shared = {"replications": 3, "methods": ["cv"], "measures": ["auc"]}
    from_file = simstudy.Study.from_toml(path, **shared).run(jobs=1, progress=False)
    from_frame = run(population=Cohort(data=frame, outcome="y"), sample={"epv": 9}, **shared)
    pd.testing.assert_frame_equal(from_file.estimates, from_frame.estimates)


@pytest.mark.parametrize(
    ("sample", "message"), [({"n": 400}, "400 subjects"), ({"n": 350, "events": 300}, "300 events")]
)
def test_a_sample_must_leave_subjects_for_truth(frame, sample, message):
    with pytest.raises(InputError, match=message):
        run(population=Cohort(data=frame, outcome="y"), sample=sample)


def test_a_shuffled_outcome_cannot_be_predicted(frame):
    design = {"sample": {"n": 100, "events": "fixed"}, "methods": ["split"], "measures": ["auc"], "replications": 200}
    vary = {"population.shuffled": [False, True]}
    results = run(population=Cohort(data=frame, outcome="y"), vary=vary, **design)
    real, (_, shuffled) = results.estimates["truth"][:200], results.summary().itertuples()
    assert real.mean() > 0.5 + 4 * real.sem()
    assert list(results.estimates["truth"][200:]) == pytest.approx([0.5] * 200)
    assert shuffled.bias == pytest.approx(0, abs=4 * shuffled.bias_mcse)


def test_groups_are_drawn_whole_and_truth_is_on_the_others(rng, frame):
    centre = rng.integers(30, size=len(frame))
    cohort = Cohort(data=frame.assign(centre=centre), outcome="y", group="centre")
    sample = cohort.draw(Size(100), rng)
    assert len(set(sample.drawn)) == 100
    assert (
        len(set(zip(sample.groups, centre[sample.drawn], strict=True)))
        == sample.group_count
        >= cohort.fewest_groups(100)
    )
    drawn_of_each = np.bincount(centre[sample.drawn], minlength=30)
    assert ((drawn_of_each > 0) & (drawn_of_each < np.bincount(centre))).sum() <= 1
    assert set(centre[cohort.draw_apart(100, rng, sample).drawn]).isdisjoint(centre[sample.drawn])

    fitted, rest = fit_once(Logistic(), sample.X, sample.y), frame[drawn_of_each[centre] == 0]
    expected = AUC()(rest["y"], fitted.predict(rest.drop(columns="y").to_numpy())[0], np.ones(len(rest)))
    assert cohort.truth(fitted, sample, {"auc": AUC()})["auc"].value == pytest.approx(expected)
