import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from simstudy import Estimates, InputError
from simstudy.analysis import segments, tally
from simstudy.reading import batches
from support import run

NAN = np.nan


def table_of(truth=0.0, **methods):
    rows = [
        pd.DataFrame({"method": name, "replication": range(len(values)), "estimate": values, "truth": truth})
        for name, values in methods.items()
    ]
    return pd.concat(rows, ignore_index=True)


def test_the_rmse_comes_from_the_rows_and_not_from_blocks(tmp_path):
    for name, errors, first in (("a", [0.0, 0], 0), ("b", [2.0, 2], 2)):
        table_of(m=errors).assign(replication=[first, first + 1]).to_parquet(tmp_path / f"{name}.parquet")
    assert Estimates(tmp_path).summary()["rmse"].item() == pytest.approx(1.414, abs=5e-4)


def test_common_replications_are_those_that_every_chosen_method_has():
    estimates = Estimates(table_of(a=[1.0, 2, 3, 10], b=[NAN, 4, 6, 8], c=[5.0, 5, 5]))
    assert estimates.summary()[["used", "bias"]].to_numpy().tolist() == [[4, 4], [3, 6], [3, 5]]
    common = estimates.summary(valid="common")
    assert common[["replications", "missing", "used", "bias"]].to_numpy().tolist() == [
        [4, 0, 2, 2.5],
        [4, 1, 2, 5],
        [3, 0, 2, 5],
    ]
    assert list(estimates.summary(valid="common", methods=["a", "b"])["bias"]) == [5, 6]


def test_a_contrast_by_hand():
    estimates = Estimates(table_of(a=[1.0, 2, 3, 10], b=[NAN, 4, 6, 8], c=[5.0, 5, 5]))
    assert estimates.contrasts()[["method", "against", "used"]].to_numpy().tolist() == [
        ["b", "a", 3],
        ["c", "a", 3],
        ["c", "b", 2],
    ]
    row = estimates.contrasts("b").iloc[0]
    assert (row["method"], row["bias_difference"]) == ("a", -1)
    assert row["bias_difference_mcse"] == pytest.approx(np.std([-2, -3, 2], ddof=1) / 3**0.5)
    assert row["sd_difference"] == pytest.approx(np.std([2, 3, 10], ddof=1) - 2)
    assert row["rmse_difference"] == pytest.approx((113 / 3) ** 0.5 - (116 / 3) ** 0.5)
    assert list(estimates.contrasts("a", valid="common")["used"]) == [2, 2]


@pytest.mark.parametrize("target", ["conditional", "expected"])
def test_the_errors_of_contrasts_match_their_spread_over_many_studies(rng, target):
    studies, replications = 400, 500
    truth, shared = rng.normal(size=(2, studies * replications))
    first = 0.5 * truth + shared + 0.3 * rng.laplace(size=len(truth))
    second = np.where(rng.random(len(truth)) < 0.2, NAN, truth + 1.2 * shared + 0.7)
    table = table_of(truth, a=first, b=second).assign(study=lambda rows: rows["replication"] // replications)
    contrasts = Estimates(table).contrasts(target=target)
    for name in ("bias_difference", "sd_difference", "rmse_difference"):
        reported = np.sqrt(np.mean(contrasts[f"{name}_mcse"] ** 2))
        assert reported == pytest.approx(contrasts[name].std(), rel=4 / np.sqrt(2 * studies))


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_any_order_and_batching_of_rows_gives_what_pandas_does(seed, rows_at_once):
    rng = np.random.default_rng(seed)
    keys = pd.MultiIndex.from_product([[1.5, NAN], ["a", "b"], range(8)], names=["epv", "method", "replication"])
    table = keys.to_frame(index=False).assign(estimate=rng.normal(size=32), truth=rng.normal(size=32))
    table = table.assign(estimate=table["estimate"].mask(rng.random(32) < 0.2)).sample(28, random_state=rng)
    error = table["estimate"] - table["truth"]
    is_common = error.groupby([table["epv"], table["replication"]], dropna=False).transform("count") == 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "_ROWS", max(rows_at_once, 5))
        patch.setattr(tally, "_FEWEST_TO_MERGE", 0)
        patch.setattr(segments, "_ROWS_AT_ONCE", rows_at_once)
        summary = Estimates(table).summary(valid="common")
    groups = error.where(is_common).groupby([table["epv"], table["method"]], dropna=False, sort=False)
    expected = np.column_stack([groups.size(), groups.mean(), groups.sem(), groups.median()])
    assert_allclose(summary[["replications", "bias", "bias_mcse", "median_error"]], expected)


def test_failures_are_counted_for_every_scenario_and_method_zeros_included():
    results = run(sample={"n": 30}, vary={"sample.events": [2, 15]}, measures=["auc"], methods=["apparent", "oob"])
    failures = results.failures().set_index(["sample.events", "method"])
    counted = results.estimates.groupby(["sample.events", "method"])[["undefined", "one_class", "failed"]].sum()
    assert_frame_equal(failures[counted.columns], counted)
    assert failures.loc[(2, "oob"), "one_class"] > 0 == failures.loc[(15, "oob"), "one_class"]
    assert list(failures["failure"]) == [""] * 4


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda table: Estimates(table).contrasts("A"), "unknown method 'A'. Did you mean 'a'"),
        (lambda table: Estimates(table).summary(methods=["a", "z"]), "unknown method 'z'"),
        (lambda table: Estimates(table).summary(valid="all"), "Choose from: own, common"),
        (lambda table: Estimates(table).summary("external"), "no external truth"),
        (lambda table: Estimates(table[:2]).contrasts(), "no two methods"),
        (lambda table: Estimates(table.drop(columns="replication")).contrasts(), "without a column replication"),
        (lambda table: Estimates(table[:2].drop(columns="method")).contrasts(), "without a column method"),
    ],
)
def test_what_cannot_be_compared_is_named(ask, message):
    with pytest.raises(InputError, match=message):
        ask(table_of(a=[1.0, 2], b=[3.0, 4]))
