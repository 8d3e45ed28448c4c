import pytest

import simstudy
from simstudy import InputError, suggestions
from simstudy.components import Component
from simstudy.study.catalogue import FAMILIES
from support import frame_of, regression


def get_error(rng, **options):
    with pytest.raises(InputError) as error:
        simstudy.validate(frame_of(*regression(rng, 30, 2)), "y", **options)
    return str(error.value)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"methods": ["bootstrap"]}, "optimism"),
        ({"methods": [".632+"]}, "632plus"),
        ({"methods": ["LOOCV"]}, "loo"),
        ({"methods": ["cross-validation"]}, "cv"),
        ({"methods": [{"kind": "oob", "B": 5}]}, "resamples"),
        ({"measures": ["c_statistic"]}, "auc"),
        ({"measures": ["C-index"]}, "auc"),
        ({"measures": ["slope"]}, "calibration_slope"),
        ({"measures": ["breir"]}, "brier"),
        ({"model": "random_forest"}, "sklearn"),
        ({"model": "lm"}, "ols"),
        ({"pipeline": {"steps": ["standardize"], "model": "logistic"}}, "standardise"),
    ],
)
def test_term_of_the_field_is_mapped_to_its_name(rng, options, expected):
    assert f"Did you mean {expected!r}?" in get_error(rng, **options)


@pytest.mark.parametrize(
    "options",
    [
        *({"pipeline": {"steps": [step], "model": "logistic"}} for step in ("smote", "spline", "pca")),
        *({"measures": [measure]} for measure in ("mape", "auprc", "precision", "ici", "f1")),
        *({"model": model} for model in ("cox", "poisson", "pls", "probit")),
        {"methods": [{"kind": "oob", "stratified": 1}]},
        {"model": {"kind": "logistic", "weights": 3}},
    ],
)
def test_unrelated_name_gets_no_suggestion(rng, options):
    message = get_error(rng, **options)
    assert "Did you mean" not in message
    assert "Choose from" in message


def test_every_synonym_maps_to_an_existing_kind_or_option():
    components = [simstudy.Study, *(member for members in FAMILIES.values() for member in members.values())]
    names = {
        name for member in components if issubclass(member, Component) for name in (member.kind, *member.model_fields)
    }
    assert set(suggestions._SYNONYMS) <= names
