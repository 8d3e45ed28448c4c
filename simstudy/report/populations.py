"""Data-generating mechanisms in words."""

import math
from collections.abc import Iterator
from pathlib import PureWindowsPath

from simstudy.analysis.glossary import value_text
from simstudy.report.account import Plain, has_groups, own_class
from simstudy.report.prose import Sentence, code_name, listed, named, percent, say, series, with_options

DATASETS = {"gusto": "the GUSTO-I trial [@gusto]", "gravier": "a study of breast tumours [@gravier]"}
# Each with the options that fill it.
CORRELATIONS = {
    "independent": ("were independent", ()),
    "exchangeable": ("had a correlation of {} in every pair", ("rho",)),
    "ar1": ("had a first-order autoregressive correlation of {}", ("rho",)),
    "blocks": ("had a correlation of {} within blocks of {}, and of {} between blocks", ("rho", "size", "between")),
    "modules": ("formed {} modules that each followed one factor, with loadings of {}", ("count", "loading")),
    "factors": ("were correlated through factors with given loadings", ()),
    "matrix": ("had a given correlation matrix", ()),
}


def of_population(scenario: Plain, place: str = "population") -> Iterator[Sentence]:
    plain = {name: value for name, value in scenario[place].items() if name != "checksum"}
    kind = "" if own_class(scenario, place) else plain.get("kind")
    if kind in ("logistic", "linear"):
        yield from _of_predictors(plain, scenario["p"])
        yield from _of_outcome(plain)
        yield from _of_clusters_and_gaps(plain)
    elif kind == "cohort":
        yield _from_table("Subjects were drawn without replacement from", plain["data"])
        names = f": {listed(plain['predictors'])}" if "predictors" in plain else " in all"
        yield say("The outcome was {}, and there were {} predictors{}.", plain["outcome"], scenario["p"], names)
        if plain.get("drop_missing_outcome"):
            yield say("Rows without an outcome were excluded.")
        if "count_column" in plain:
            yield say("Each row stood for as many subjects as its column {} gave.", plain["count_column"])
        if plain.get("shuffled"):
            yield say("Each sample's outcomes were given to other subjects, so that nothing could be predicted.")
        if "group" in plain:
            yield say("Whole groups of {} were drawn, the last in part.", plain["group"])
    elif kind == "lookalike":
        yield from _of_lookalike(plain, scenario["p"])
    elif kind == "generator":
        source = f"{code_name(plain['source'])}{with_options(plain.get('params'))}"
        yield say("Data with {} predictors came from the study's own generator, {}.", scenario["p"], source)
    else:
        yield say("Data with {} predictors came from the study's own population, {}.", scenario["p"], named(plain))


def of_sample(scenario: Plain) -> Iterator[Sentence]:
    events, epv = scenario["samples"]["events"], scenario["epv"]
    rows = "records" if has_groups(scenario) else "subjects"
    if events is not None:
        pattern = f"A sample had {{}} {rows}, of whom exactly {{}} had the event ({{}} events per variable)."
        yield say(pattern, scenario["n"], events, float(f"{epv:.3g}"))
    elif not math.isnan(epv):
        pattern = f"A sample had {{}} {rows}, with events left to chance ({{}} per variable expected)."
        yield say(pattern, scenario["n"], float(f"{epv:.3g}"))
    else:
        yield say(f"A sample had {{}} {rows}.", scenario["n"])
    if not scenario.get("redraw", True):
        yield say("One sample was kept for all replications, so that only its splits, folds and resamples differed.")


def of_external(scenario: Plain) -> Iterator[Sentence]:
    if not (plain := scenario.get("external")):
        return
    if plain.get("kind") != "shift" or own_class(scenario, "external"):
        yield say("The external population was a second one, as follows.")
        yield from of_population(scenario, "external")
        return
    yield say("The external population was the same, apart from any change that is named here.")
    if plain["mean"] != 0 or plain["sd"] != 1:
        pattern = "The normal variable behind each predictor had mean {} and SD {}, in place of 0 and 1."
        yield say(pattern, listed(plain["mean"]), plain["sd"])
    if plain["effects"] != 1:
        yield say("The effects were multiplied by {}.", listed(plain["effects"]))
    if plain["intercept"]:
        yield say("The intercept was changed by {}.", plain["intercept"])
    if "prevalence" in plain:
        yield say("The intercept was set for a prevalence of {}.", plain["prevalence"])


def _from_table(opening: str, data: str) -> Sentence:
    if data in DATASETS:
        return say(f"{opening} {DATASETS[data]}.")
    # Only its name: the folder says nothing to a reader, and may say too much of its owner.
    return (
        say(f"{opening} a table.")
        if data.startswith("<")
        else say(f"{opening} the table {{}}.", PureWindowsPath(data).name)
    )


def _of_lookalike(plain: Plain, p: int) -> Iterator[Sentence]:
    yield _from_table("New subjects were simulated to resemble those of", plain["data"])
    yield say(
        "Each of {} predictors kept its distribution and its share of missing values, and a normal copula gave them "
        "as much correlation as they had beyond chance.",
        p,
    )
    effects = "given relative effects" if "coefficients" in plain else "equal effects per SD"
    yield say(
        f"The outcome {{}} kept its prevalence, or its mean and SD, and followed a linear score with {effects}.",
        plain["outcome"],
    )
    yield say("That score had an SD of {}, in logits or in SDs of the normal noise.", plain["strength"])
    if "group" in plain:
        pattern = "Groups had the sizes of those of {}, and the noise an intraclass correlation of {}."
        yield say(pattern, plain["group"], plain["icc"])


def _of_predictors(plain: Plain, p: int) -> Iterator[Sentence]:
    kinds = plain["predictors"] if isinstance(plain["predictors"], list) else [plain["predictors"]]
    if kinds[0].get("kind") == "real":
        yield _from_table("Rows of real predictors were drawn without replacement from", kinds[0]["data"])
        yield say("There were {} predictors, and the outcome was simulated.", p)
        return
    texts = [_kind_of_predictors(kind, is_alone=len(kinds) == 1) for kind in kinds]
    yield say("Data were simulated with {} predictors: {}.", p, series(texts))
    if any(kind.get("kind") == "categorical" for kind in kinds):
        yield say("That number counts a category once for each level but the first.")
    correlation = plain["correlation"]
    subject = "The normal variables behind them" if correlation.get("latent") else "They"
    if correlation.get("kind") in CORRELATIONS:
        pattern, options = CORRELATIONS[correlation["kind"]]
        values = (correlation[name] for name in options)
        joiner = " falling to " if correlation["kind"] == "modules" else " and "
        yield say(
            f"{subject} {pattern}.",
            *(joiner.join(map(value_text, each)) if isinstance(each, list) else each for each in values),
        )
        if correlation["kind"] == "modules" and "size" in correlation:
            yield say("A module had {} predictors, and any further ones were independent.", correlation["size"])
    else:
        yield say(f"{subject} had the study's own correlation, {{}}.", named(correlation))


def _kind_of_predictors(plain: Plain, *, is_alone: bool) -> str:
    match plain.get("kind"):
        case "normal":
            text = "standard normal"
        case "skewed":
            text = f"log-normal with mean 0, SD 1 and skewness {value_text(plain['skewness'])}"
        case "binary":
            text = f"binary with prevalence {listed(plain['prevalences'])}"
        case "categorical":
            text = f"categorical with levels in the shares {listed(plain['shares'])}"
        case _:
            text = named(plain)
    return (
        f"{text} ({plain['count']:,} times)"
        if "count" in plain and not (is_alone and plain["kind"] == "normal")
        else text
    )


def _of_outcome(plain: Plain) -> Iterator[Sentence]:
    if plain["kind"] == "logistic":
        yield say("The binary outcome followed a logistic model, with a prevalence of {}.", plain["prevalence"])
        name, strength, noise = "AUC", plain.get("auc"), 0.5
    else:
        yield say("The continuous outcome followed a linear model, with noise of SD 1.")
        yield from _of_noise(plain.get("noise", {}))
        name, strength, noise = "R²", plain.get("r2"), 0
    if strength == noise:
        yield say("No predictor had an effect.")
        return
    per_sd = " per SD" * (isinstance(plain["predictors"], dict) and plain["predictors"].get("kind") == "real")
    if "coefficients" in plain:
        yield say(
            f"The coefficients were {'in proportion to ' * (strength is not None)}{{}}.", listed(plain["coefficients"])
        )
    else:
        which, rest = ("The first {}", ", and any others had none") if "signal" in plain else ("All", "")
        sizes = f"equal effects{per_sd}" if plain.get("decay", 1) == 1 else f"effects{per_sd}, each {{}} times the last"
        values = [plain[name] for name, is_said in (("signal", rest), ("decay", "{}" in sizes)) if is_said]
        yield say(f"{which} predictors had {sizes}{rest}.", *values)
    for term, effect in plain.get("terms", {}).items():
        scale = "on the same scale" if "coefficients" in plain else "times that of the first predictor"
        yield say(f"The true model also had the term {{}}, with an effect of {{}} {scale}.", term, effect)
    if strength is not None:
        yield say(f"The effects were scaled to give the true model an {name} of {{}}.", strength)


def _of_noise(noise: Plain) -> Iterator[Sentence]:
    if "df" in noise:
        yield say("The noise followed Student's t with {} degrees of freedom.", noise["df"])
    else:
        yield say("The noise was normal.")
    if noise.get("sd_ratio", 1) != 1:
        yield say(
            "Its SD was {} times as large where the true mean was highest as where it was lowest.", noise["sd_ratio"]
        )


def _of_clusters_and_gaps(plain: Plain) -> Iterator[Sentence]:
    if clusters := plain.get("clusters"):
        size = "groups of {}" if "size" in clusters else "{} groups"
        scale = " on the logit scale" * (plain["kind"] == "logistic")
        yield say(
            f"Records came in {size}, with an intraclass correlation of {{}} for the outcome given the predictors"
            f"{scale}, and of {{}} for the predictors.",
            clusters.get("size") or clusters["count"],
            clusters["icc"],
            clusters.get("predictor_icc", clusters["icc"]),
        )
    if missing := plain.get("missing"):
        cause = missing.get("depends_on", "one complete predictor")
        which = listed(missing["predictors"]) if "predictors" in missing else "each other predictor"
        pattern = "With an odds ratio of {} per SD of {}, {}% of the values of {} were missing at random."
        yield say(pattern, missing["odds_ratio"], cause, percent(missing["share"]), which)
