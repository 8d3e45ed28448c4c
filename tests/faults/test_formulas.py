import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.interpolate import make_lsq_spline

import simstudy
from simstudy import InputError
from simstudy.records import CONTINUOUS
from support import recipe_of

QUICK = {"methods": ["apparent", "cv", "oob"], "resamples": 20, "jobs": 1}


def test_aliased_column_gives_the_estimates_of_logistic(get_table):
    arguments = "aliased.csv --methods cv,optimism --resamples 30 --measures brier"
    table = get_table(arguments, "--model", "died ~ .")
    assert_allclose(table["estimate"], [0.2453, 0.2442], atol=5e-5)
    assert_frame_equal(table, get_table(f"{arguments} --model logistic"))


@pytest.mark.parametrize(
    "terms", ["age + C(grade)", "C(grade, Treatment(4))", "bs(marker, df=4)", "log(marker)", "cr(age, df=3)"]
)
def test_no_fit_fails(get_table, terms):
    table = get_table("rare_code.csv --methods oob --resamples 50 --measures brier", "--model", f"died ~ {terms}")
    assert (table["failed"].item(), table["undefined"].item()) == (0, 0)


def test_absent_level_and_quasi_separation_are_treated_as_by_logistic(get_table):
    arguments = "rare_code.csv --methods apparent,oob --resamples 50"
    table = get_table(arguments, "--model", "died ~ age + C(grade)")
    assert_frame_equal(table, get_table(f"{arguments} --predictors age,grade --categorical grade"))
    assert (table["separated"] > 0).all()


def test_spline_extrapolates_its_outer_polynomials(rng):
    x = np.sort(rng.random(50))
    y, outside = np.sin(5 * x), np.array([-0.3, 1.4])
    fitted = recipe_of("y ~ bs(x1, df=4)", x[:, None], y, CONTINUOUS).fit_whole().fitted
    knots = [*[x[0]] * 4, np.median(x), *[x[-1]] * 4]
    assert_allclose(fitted.predict(outside[:, None])[0], make_lsq_spline(x, y, knots)(outside))


@pytest.mark.parametrize("name", ["unused_column.csv", "missing_predictor.csv", "pid.csv"])
@pytest.mark.parametrize("formula", ["died ~ age", "died ~ . - marker - site - pid"])
def test_unused_column_is_no_predictor(name, formula):
    frame = pd.read_csv(name)
    frame = frame.assign(**{column: 1 for column in ("site", "pid") if column not in frame})
    result = simstudy.validate(frame, "died", model=formula, **QUICK)
    assert "1 predictor," in result.description
    assert_frame_equal(result.table, simstudy.validate(frame, "died", predictors=["age"], **QUICK).table)


def test_dot_does_not_name_the_predictors(get_error):
    assert "follow-up time" in get_error("follow_up_time.csv --outcome status --model 'status ~ .'")


@pytest.mark.parametrize(
    ("names", "terms"),
    [
        (("Q", "marker_µg"), "Q + log(marker_µg)"),
        (("C", "blood marker"), "I(C) + np.log(Q('blood marker'))"),
        (("Q", "blood marker"), ". - `blood marker` + log(`blood marker`)"),
        (("age.years", "log"), "age.years + log(log)"),
        (("AGE", "class"), "age + log(class)"),
    ],
)
def test_any_column_name_can_be_used(names, terms):
    frame = pd.read_csv("base.csv")
    expected = simstudy.validate(frame.assign(marker=np.log(frame["marker"])), "died", **QUICK)
    actual = simstudy.validate(frame.set_axis([*names, "died"], axis=1), "died", model=f"died ~ {terms}", **QUICK)
    assert_frame_equal(actual.table, expected.table)


@pytest.mark.parametrize(
    "terms", ["marker - 1", "0 + age + marker", "age * marker", "(age + marker) ** 2", "1", "center(age) + I(age ** 2)"]
)
@pytest.mark.parametrize(("outcome", "fit", "measure"), [("died", smf.logit, "brier"), ("score", smf.ols, "mse")])
def test_formula_equals_statsmodels(terms, outcome, fit, measure):
    frame = pd.read_csv("base.csv").assign(score=np.sin(np.arange(40)))
    expected = np.mean((fit(f"{outcome} ~ {terms}", frame).fit().predict() - frame[outcome]) ** 2)
    result = simstudy.validate(frame, outcome, model=f"{outcome} ~ {terms}", methods=["apparent"], measures=[measure])
    assert result.table["estimate"].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("died ~ agee", "Did you mean 'age'"),
        ("died ~ age + (", "is invalid"),
        ("died ~ log(age - 60)", r"log\(age - 60\) is not finite"),
    ],
)
def test_invalid_formula_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        simstudy.validate("base.csv", "died", model=formula)
