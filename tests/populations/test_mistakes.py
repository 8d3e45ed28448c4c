"""A population that cannot exist gets a message that names what is wrong with it."""

import pandas as pd
import pytest

from simstudy import InputError
from support import STUDY, study

RARE_AND_COMMON = [{"kind": "binary", "prevalences": [0.05, 0.5]}, "normal"]
TABLE = pd.DataFrame({"age": range(100), "sex": ["f", "m"] * 50})
REAL = {"p": None, "predictors": {"kind": "real", "data": TABLE}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"predictors": RARE_AND_COMMON, "signal": 1}, r"auc = 0.75 cannot be reached: .* at most 0.58"),
        ({"signal": 0, "terms": {"x1 > 1.5": 1}}, "auc = 0.75 cannot be reached"),
        ({"signal": 0, "terms": {"x1 > 99": 1}}, "auc = 0.75 cannot be reached: .* at most 0.5[.]"),
        (
            {"correlation": {"kind": "matrix", "values": [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]}},
            r"population.correlation: the matrix is not positive definite \(its smallest eigenvalue is -0.8\)",
        ),
        (
            {"predictors": RARE_AND_COMMON, "correlation": {"kind": "ar1", "rho": 0.5}},
            "correlation: x1 and x2 cannot have correlation 0.5: their distributions allow -0.229 to 0.229",
        ),
        (
            {"p": 6, "predictors": "skewed", "correlation": {"kind": "exchangeable", "rho": -0.19}},
            "correlation: the normal variables .* not positive definite",
        ),
        ({"p": 2000, "predictors": "skewed", "correlation": {"kind": "ar1", "rho": 0.5}}, "latent = true"),
        ({"p": 2000, "predictors": "skewed"}, "Give fewer an effect"),
        ({"correlation": {"kind": "blocks", "size": 3, "rho": -0.6}}, "Raise rho above -0.5"),
        ({"correlation": {"kind": "blocks", "size": [2, 2], "rho": 0.5}}, "blocks hold 4 predictors"),
        ({"correlation": {"kind": "modules", "count": 2, "size": 2, "loading": 0.5}}, "modules need 4 predictors"),
        ({"correlation": {"kind": "factors", "values": [[0.1, 0], [0.8, 0.8], [0, 0]]}}, "of predictor 2 add up"),
        ({"predictors": ["normal", {"kind": "categorical", "shares": [0.5, 0.3]}]}, "predictors.1: the shares add up"),
        ({"predictors": ["normal", "skewd"]}, "Did you mean 'skewed'"),
        ({"predictors": [*RARE_AND_COMMON, "skewed"]}, "3 by p and 4 by predictors"),
        ({"decay": 0.5, "coefficients": [1, 2, 3]}, "decay and coefficients"),
        ({"terms": {"x4^2": 1}}, r"terms: x4\^2: unknown predictor 'x4'"),
        ({"terms": {"x1^0.5": 1}}, "whole number from 1 to 4"),
        ({"terms": {"tan(x1)": 1}}, "is not understood"),
        ({"terms": {"log(x1)": 1}}, "not always positive"),
        ({"missing": {"share": 0.1}}, "the population has missing values.*impute"),
        ({"missing": {"share": 0.1, "predictors": ["x1"], "depends_on": "x1"}}, "missing: being missing depends"),
        ({"p": 10**10, "correlation": {"kind": "blocks", "size": 2, "rho": 0.5}}, "above the limit"),
        ({"clusters": {"icc": 0.1, "size": 60}}, "60 rows are one group"),
        ({"clusters": {"icc": 0.1}}, "clusters: give either size"),
        ({"clusters": {"icc": 0.1, "count": 4}}, "methods.cv: 10 folds need at least as many groups, but there are 4"),
        ({**REAL, "terms": {"age * sex": 1}}, "sex is a category. Name one of its levels, as in sex == m"),
        ({**REAL, "correlation": {"kind": "ar1", "rho": 0.5}}, "Remove correlation"),
        ({**REAL, "predictors": {"kind": "real", "data": TABLE[:50]}}, "needs 60 subjects, but the table has 50"),
        ({**REAL, "predictors": {"kind": "real", "data": TABLE.reindex(range(101))}}, "'age' has no value"),
        ({**REAL, "predictors": [REAL["predictors"], "normal"]}, "cannot be mixed"),
    ],
)
def test_it_is_refused_before_any_work(changes, message):
    with pytest.raises(InputError, match=message):
        _ = study(population={**STUDY["population"], **changes}, methods=["cv"]).scenarios


def test_an_r2_that_rare_extremes_decide_is_refused():
    with pytest.raises(InputError, match=r"r2 cannot be met to 0\.001"):
        _ = study(
            population={"kind": "linear", "p": 2, "r2": 0.5, "terms": {"x1^4 * x2^4": 1}}, measures=None
        ).scenarios


def test_groups_are_not_drawn_with_fixed_events():
    with pytest.raises(InputError, match='events = "random"'):
        _ = study(population={**STUDY["population"], "clusters": {"size": 2, "icc": 0.1}}, sample={"epv": 9}).scenarios
