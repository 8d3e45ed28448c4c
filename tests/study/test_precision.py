import pytest
from pandas.testing import assert_frame_equal

import simstudy
from simstudy import InputError
from simstudy.study import Precision, tasks
from support import assert_same_run, run, study

DESIGN = {
    "replications": {"mcse": {"auc": 0.008}, "min": 20, "max": 1000},
    "vary": {"sample.n": [40, 160, 2000]},
    "methods": ["apparent", "split"],
}


def counts_of(results):
    return list(results.summary().groupby("n")["replications"].max())


@pytest.mark.parametrize("statistic", ["bias", "sd", "rmse"])
def test_each_scenario_stops_at_the_first_step_that_meets_the_target(statistic):
    target = Precision(**DESIGN["replications"], of=statistic)
    results = run(**{**DESIGN, "replications": target})
    counts = counts_of(results)
    assert counts[0] > counts[1] > counts[2] == 20
    for (_, rows), count in zip(results.estimates.groupby("n"), counts, strict=True):
        steps = sorted({target.step_from(each) for each in range(count + 1)})
        summaries = (simstudy.Estimates(rows[rows["replication"] < step]).summary() for step in steps)
        met = [each.query("measure == 'auc'")[f"{statistic}_mcse"].max() <= 0.008 for each in summaries]
        assert met == [False] * (len(steps) - 1) + [True]


@pytest.mark.slow
def test_the_rows_are_those_of_a_fixed_count_whatever_the_workers_and_interruptions(tmp_path, monkeypatch, rng):
    unbroken, replicate = run(**DESIGN), tasks.replicate
    fixed = run(**{**DESIGN, "replications": counts_of(unbroken)[0], "vary": {"sample.n": [40]}})
    assert_frame_equal(unbroken.estimates[: len(fixed.estimates)], fixed.estimates, check_exact=True)
    for stop in rng.integers(30, 90, size=4):
        fuse = iter(range(stop))

        def interrupted(*arguments, fuse=fuse):
            if next(fuse, None) is None:
                raise KeyboardInterrupt
            return replicate(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(tasks, "replicate", interrupted)
            with pytest.raises(KeyboardInterrupt):
                run(tmp_path, **DESIGN)
    run(tmp_path, jobs=2, **DESIGN)
    assert_same_run(tmp_path, unbroken)


def test_a_target_adds_to_a_run_and_takes_nothing_from_it(tmp_path, computed):
    run(tmp_path, **{**DESIGN, "replications": 100})
    counts = counts_of(run(tmp_path, **DESIGN))
    assert counts[0] > counts[2] == 100
    assert counts_of(run(tmp_path, **{**DESIGN, "replications": {"mcse": 1, "max": 1000}})) == counts
    assert len(computed) == sum(counts)


@pytest.mark.parametrize("design", [{}, {"sample": {"n": 20, "events": 1}}], ids=["too strict", "no estimate"])
def test_the_cap_ends_a_scenario_that_cannot_meet_its_target(caplog, design):
    assert counts_of(run(replications={"mcse": 1e-4, "max": 55}, methods=["split"], **design)) == [55]
    assert "not met within max replications in scenario 0" in caplog.text


@pytest.mark.parametrize(
    ("replications", "message"),
    [
        ({"mcse": 0.01}, "replications.max is missing"),
        ({"mcse": 0, "max": 9}, "replications.mcse should be greater than 0"),
        ({"mcse": 0.01, "cap": 9}, "replications.cap: unknown key 'cap'"),
        ({"mcse": 0.01, "min": 90, "max": 80}, "min is 90, above max, 80"),
        ({"mcse": {"AUC": 0.01}, "max": 9}, "replications.mcse: unknown measure 'AUC'. Did you mean 'auc'"),
    ],
)
def test_a_mistake_in_a_target_is_named(replications, message):
    with pytest.raises(InputError, match=message):
        _ = study(replications=replications).scenarios
