import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import simstudy
from simstudy import InputError, Stopped
from simstudy.study.parts import Cell, Part, gaps_in
from simstudy.study.run_directory import RunDirectory
from support import STUDY, assert_same_run, contents, frame_of, regression, run, study

POPULATION, METHODS = STUDY["population"], STUDY["methods"]
MORE = {
    "replications": ({}, {"replications": 9}),
    "methods": ({}, {"methods": {"cv": "cv", **METHODS, "oob": {"kind": "oob", "resamples": 20}}}),
    "measures": ({}, {"measures": ["calibration_slope", "brier", "auc"]}),
    "pipelines": ({}, {"pipelines": {"firth": "firth", "logistic": "logistic"}}),
    "values": ({"vary": {"sample.n": [40, 60]}}, {"vary": {"sample.n": [30, 60, 50, 40]}}),
    "a varied key": ({}, {"vary": {"population.prevalence": [0.2, 0.3]}}),
    "a varied option": ({}, {"vary": {"methods.split.test": [0.5, 0.3]}}),
    "a fraction": ({"sample": None, "vary": {"sample.epv": [5]}}, {"sample": None, "vary": {"sample.epv": [2.5, 5]}}),
    "named twins": ({"scenarios": [{"name": "b"}]}, {"scenarios": [{"name": "a"}, {"name": "b"}]}),
    "everything": (
        {"vary": {"sample.n": [60]}},
        {
            "replications": 7,
            "vary": {"population.p": [2, 3], "sample.n": [40, 60]},
            "pipelines": {"logistic": "logistic", "firth": "firth"},
            "methods": {**METHODS, "632plus": {"kind": "632plus", "resamples": 20}},
            "measures": ["auc", "calibration_slope", "brier"],
        },
    ),
}


@pytest.mark.parametrize(("before", "after"), MORE.values(), ids=MORE)
def test_a_larger_study_computes_only_what_is_missing_and_equals_one_run(tmp_path, computed, before, after):
    unbroken, old = run(**after), run(tmp_path, **before).estimates
    computed.clear()
    run(tmp_path, **after)
    assert sum(computed) == len(unbroken.estimates) - len(old)
    assert_same_run(tmp_path, unbroken)
    old = old.astype(unbroken.estimates.dtypes[old.columns])
    assert len(old.merge(unbroken.estimates).drop_duplicates(list(old.columns))) == len(old)


def test_50_extended_to_100_and_replication_99_alone_equal_one_run(tmp_path):
    run(tmp_path, replications=50)
    old, unbroken = contents(tmp_path / "estimates"), run(replications=100)
    run(tmp_path, replications=100)
    assert_same_run(tmp_path, unbroken)
    assert old.items() <= contents(tmp_path / "estimates").items()
    assert_frame_equal(study().replay(99).estimates, unbroken.estimates[-4:].reset_index(drop=True), check_exact=True)


def test_the_same_study_written_otherwise_computes_nothing(tmp_path, computed):
    run(tmp_path)
    computed.clear()
    spelled_out = {**POPULATION, "signal": 3, "correlation": "independent"}
    again = run(tmp_path, title="New", population=spelled_out, measures=["brier", "auc"], scenarios=[{"name": "a"}])
    assert not computed
    assert_same_run(tmp_path, again)


def test_a_run_that_is_stopped_while_its_parts_get_a_new_column_finishes_that(tmp_path, monkeypatch, small_tasks):
    old, write, larger = run(tmp_path).estimates, RunDirectory.write_partition, MORE["a varied key"][1]
    with monkeypatch.context() as patch:
        room = iter([write, write, lambda *_: (_ for _ in ()).throw(Stopped("full"))])
        patch.setattr(RunDirectory, "write_partition", lambda *arguments: next(room)(*arguments))
        with pytest.raises(Stopped):
            run(tmp_path, **larger)
    assert_frame_equal(simstudy.load(tmp_path).estimates[old.columns], old, check_exact=True)
    run(tmp_path, **larger)
    assert_same_run(tmp_path, run(**larger))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"population": {**POPULATION, "prevalence": 0.2}}, "population.prevalence is 0.3, not 0.2"),
        ({"population": {**POPULATION, "test_cases": 500}}, "population.test_cases is 10000, not 500"),
        ({"population": {**POPULATION, "signal": 2}}, "population.signal is unset, not 2"),
        ({"sample": {"events": "fixed"}}, "sample.events is unset, not 18"),
        ({"sample": {"redraw": False}}, "sample.redraw is true, not false"),
        ({"external": {"sd": 2}}, "external is unset, not"),
        ({"seed": 4}, "seed is 3, not 4"),
        ({"replications": 5}, "replications reach 6, not 5. .* Ask for at least so many"),
        ({"vary": {"sample.n": [61]}}, "a scenario has sample.n = 60, which this study lacks"),
        ({"measures": ["auc"]}, "there is measures.brier, which this study lacks. .* Put it back"),
        ({"methods": {**METHODS, "split": {"kind": "split", "test": 0.5}}}, "methods.split.test is 0.3, not 0.5"),
        ({"pipelines": {"logistic": "firth"}}, "pipelines.logistic.model.kind is logistic, not firth. .* a label"),
    ],
)
def test_a_changed_study_is_refused_by_name_and_touches_nothing(tmp_path, changes, message):
    run(tmp_path, vary={"sample.n": [60]})
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{message}.*--out"):
        run(tmp_path, **{"vary": {"sample.n": [60]}, **changes})
    assert contents(tmp_path) == before


def test_what_has_no_rows_may_change(tmp_path):
    run(tmp_path, pipelines={"logistic": "logistic", "other": "firth"})
    for part in tmp_path.glob("estimates/0000001-*"):
        part.unlink()
    pipelines = {"other": {"kind": "ridge", "penalty": 1}, "logistic": "logistic"}
    run(tmp_path, pipelines=pipelines)
    assert_same_run(tmp_path, run(pipelines=pipelines))


@pytest.mark.parametrize("kind", ["cohort", "real"])
def test_a_table_may_move_but_not_change(tmp_path, rng, kind):
    def population(frame, name):
        frame.to_csv(data := tmp_path / name, index=False)
        real = {**POPULATION, "p": 2, "predictors": {"kind": "real", "data": data, "without": ["y"]}}
        return real if kind == "real" else {"kind": kind, "data": data, "outcome": "y"}

    frame = frame_of(*regression(rng, 200, 2))
    run(tmp_path / "run", population=population(frame, "a.csv"))
    run(tmp_path / "run", population=population(frame, "moved.csv"), replications=7)
    slightly = frame.assign(x0=frame["x0"] + 1e-11 * (frame.index == 5))
    for changed in (frame[1:], slightly, frame.rename(columns={"x0": "x1", "x1": "x0"})):
        with pytest.raises(InputError, match="population had other data"):
            run(tmp_path / "run", population=population(changed, "a.csv"), replications=7)


def test_a_new_folder_takes_over_the_rows_that_still_hold(tmp_path, computed):
    run(tmp_path / "old", vary={"sample.n": [40, 60]}, pipelines={"a": "logistic", "b": "firth"})
    before = contents(tmp_path / "old")
    design = {
        "replications": 5,
        "vary": {"sample.n": [60, 80], "population.p": [3]},
        "pipelines": {"a": "logistic", "b": {"kind": "ridge", "penalty": 1}},
        "methods": {**METHODS, "split": {"kind": "split", "test": 0.5}},
    }
    unbroken = run(**design)
    computed.clear()
    for _ in range(2):
        study(**design).run(tmp_path / "new", reuse=tmp_path / "old", jobs=1, progress=False, figures=False)
    # Those of optimism, for pipeline a at n = 60.
    assert sum(computed) == len(unbroken.estimates) - 5 * 2
    assert_same_run(tmp_path / "new", unbroken)
    assert contents(tmp_path / "old") == before
    with pytest.raises(InputError, match=r"can be reused: .* seed is 3, not 4"):
        study(seed=4).run(tmp_path / "third", reuse=tmp_path / "old")


@given(
    st.lists(st.tuples(st.sets(st.sampled_from("abc"), min_size=1), st.integers(0, 12), st.integers(1, 6))),
    st.integers(1, 15),
)
def test_gaps_are_exactly_the_rows_that_no_part_holds(spans, count):
    parts = [Part(Cell(0, ""), tuple(pairs), range(first, first + size), (), b"") for pairs, first, size in spans]
    held = {(pair, number) for part in parts for pair in part.pairs for number in part.replications}
    gaps = [
        (pair, number) for pairs, numbers in gaps_in(parts, ("a", "b"), count) for pair in pairs for number in numbers
    ]
    assert sorted(gaps) == sorted({(pair, number) for pair in "ab" for number in range(count)} - held)
