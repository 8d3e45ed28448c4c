"""A run's methods section: aims, data-generating mechanisms, estimands, methods and performance measures."""

import math
from collections.abc import Iterator
from decimal import ROUND_UP, Context

from simstudy.analysis.coverage import has_intervals
from simstudy.analysis.tabulation import replications_in
from simstudy.report.account import Account, Plain, has_groups, has_real_subjects, own_class
from simstudy.report.pipelines import of_pipeline
from simstudy.report.populations import of_external, of_population, of_sample
from simstudy.report.prose import Sentence, Writer, percent, say, series
from simstudy.report.references import REFERENCES
from simstudy.report.validation import of_measure, of_method

_OTHER_TARGETS = {
    "expected": "its mean over the replications of a scenario",
    "training": "the performance of the fit to a split's training part",
    "external": "the performance of the same fit in the external population",
}
_STATISTICS = {"bias": "bias", "sd": "SD", "rmse": "RMSE"}
_STRATIFIED_METHODS = ("split", "cv", "cv_pooled", "auto")
_UNSTRATIFIED_METHODS = {"nested_cv": "nested cross-validation", None: "the study's own methods"}
_PROPER_NAMES = ("AUC", "Brier", "Nagelkerke", "R²")


class MethodsText:
    """In the order of ADEMP (Morris, White and Crowther 2019)."""

    def __init__(self, account: Account) -> None:
        self._account, self._writer, self._glossary = account, Writer(account), account.estimates.glossary
        # The paragraphs under each heading.
        self.sections = {
            "Aims": [self._aims()],
            "Data-generating mechanisms": list(filter(None, self._mechanisms())),
            "Estimands": [self._estimands()],
            "Methods": list(self._methods()),
            "Performance measures": list(self._performance()),
        }
        self.references = sorted(REFERENCES[name].full for name in self._writer.cited)

    def __str__(self) -> str:
        sections = {**self.sections, "References": self.references}
        return "\n\n".join(text for heading, paragraphs in sections.items() for text in (heading, *paragraphs)) + "\n"

    def _aims(self) -> str:
        account = self._account
        methods = len(account.scenarios_of("method"))
        subject = "one validation method estimates" if methods == 1 else f"{methods} validation methods estimate"
        keys = [key for key in account.varied if account.scenarios[key].nunique(dropna=False) > 1]
        names = ["the scenario"] if "scenario" in keys else [self._glossary.key(key) for key in keys]
        depends = f", and how that depends on {series(names)}" if names else ""
        aim = f"We assessed by simulation how well {subject} the performance of a prediction model{depends}."
        structure = say("The study is described in the ADEMP structure [@morris].")
        return self._writer.paragraph(say("{}", account.study.get("aim") or aim), structure)

    def _mechanisms(self) -> Iterator[str]:
        account, described = self._account, self._account.described
        yield self._writer.merged(
            {number: [*of_population(each), *of_sample(each)] for number, each in described.items()}
        )
        yield self._writer.merged({number: of_external(each) for number, each in described.items()})
        replications = replications_in(account.summary, "replications")
        if len(described) < (planned_count := len(account.study["scenarios"])):
            pattern = "Of {} planned scenarios, {} had estimates, from {}."
            sentences = [say(pattern, planned_count, len(described), replications)]
        elif len(described) == 1:
            sentences = [say("There was one scenario, with {}.", replications)]
        else:
            levels = account.scenarios[account.varied].nunique(dropna=False)
            is_crossed = (levels > 1).sum() > 1 and levels.astype(float).prod() == len(described)
            crossing = ", which crossed all varied values" * bool(is_crossed)
            sentences = [say(f"There were {{}} scenarios{crossing}, each with {{}}.", len(described), replications)]
        if isinstance(target := account.study["replications"], dict):
            errors = target["mcse"].items() if isinstance(target["mcse"], dict) else [("", target["mcse"])]
            names = {label: f" for {self._measure(label)}" * bool(label) for label, _ in errors}
            limits = series(f"{mcse:g}{names[label]}" for label, mcse in errors)
            verb = "was to run" if account.missing_rows_text else "ran"
            pattern = (
                f"A scenario {verb} until the Monte Carlo error of the {{}} was at most {{}}, or to {{}} replications."
            )
            sentences.append(say(pattern, _STATISTICS[target["of"]], limits, target["max"]))
        if account.missing_rows_text:
            sentences.append(say("{} Only the stored replications are described here.", account.missing_rows_text))
        yield self._writer.paragraph(*sentences)

    def _estimands(self) -> str:
        account, errors = self._account, self._account.summary.groupby("number")["truth_se"].max()

        def of_scenario(number: int, scenario: Plain) -> Iterator[Sentence]:
            new = "new groups" if has_groups(scenario) else "new subjects"
            yield say(f"The estimand was the true performance, in {new}, of the model fitted to the whole sample.")
            yield say("It differs between samples.")
            measures = [of_measure(scenario, label) for label in scenario["measures"]]
            values = (value for each in measures for value in each.values)
            yield say(f"Performance was measured by {series(each.pattern for each in measures)}.", *values)
            if has_real_subjects(scenario):
                yield say(f"Truth was measured on the {new.split()[1]} that were not drawn.")
            elif errors[number] > 0:
                cases = scenario["population"].get("test_cases", "simulated")
                yield say(
                    "Where truth could not be integrated, it was found from {} new subjects in each replication.", cases
                )
            elif errors[number] == 0:
                yield say("Truth was computed from the population itself, without simulation error.")

        text = self._writer.merged({number: of_scenario(number, each) for number, each in account.described.items()})
        others = [words for target, words in _OTHER_TARGETS.items() if target in account.targets]
        return f"{text} Where stated, the estimand was instead {series(others, 'or')}." if others else text

    def _methods(self) -> Iterator[str]:
        account, choices = self._account, self._account.study.get("choices", {})
        pipelines = account.scenarios_of("pipeline")
        for label, numbers in pipelines.items():
            if label in choices:
                among = series(self._glossary.name("pipeline", each) for each in choices[label]["among"])
                by = self._measure(choices[label]["by"])
                text = f"In each replication, each method chose among {among} by its own estimate of {by}, "
                text += "and reported the estimates of the winner."
            else:
                text = self._writer.merged(
                    {number: of_pipeline(account.described[number], label) for number in numbers}
                )
            if len(numbers) < len(account.described):
                text += f" It was run only {self._writer.where(numbers, account.described)}."
            yield f"Pipeline “{self._glossary.name('pipeline', label)}”. {text}" if len(pipelines) > 1 else text
        yield self._common_to_methods()
        done = account.summary.groupby("method", sort=False)["measure"].unique()
        for label, numbers in account.scenarios_of("method").items():
            text = self._writer.merged({number: of_method(account.described[number], label) for number in numbers})
            if any(label not in each["methods"] for each in account.described.values()):
                text += f" It was run only {self._writer.where(numbers, account.described)}."
            if lacking := [each for each in account.summary["measure"].unique() if each not in done[label]]:
                text += f" It was not applied to {series(map(self._measure, lacking), 'or')}."
            yield f"{self._glossary.name('method', label)}: {text}"

    def _common_to_methods(self) -> str:
        scenarios = self._account.described.values()
        pipelines = [config for scenario in scenarios for config in scenario["pipelines"].values()]
        is_frozen = any(part.get("frozen") for config in pipelines for part in (*config["steps"], config["model"]))
        # A user's subclass can resample in any way, whatever kind it inherits.
        kinds, stratified_scenarios = set(), []
        for scenario in scenarios:
            for label, config in scenario["methods"].items():
                kind = None if own_class(scenario, f"methods.{label}") else config.get("kind")
                kinds.add(kind)
                if kind in _STRATIFIED_METHODS and not math.isnan(scenario["epv"]):
                    stratified_scenarios.append((scenario, config))

        text = "All methods were applied to the same samples."
        if kinds - {"apparent", "external"}:
            text += " Unless stated otherwise, all" if is_frozen else " All"
            text += " of the modelling was done again in every split, fold and resample."
        if stratified_scenarios:
            subject = "Splits and folds"
            if kinds & {None, "nested_cv"}:
                names = [_UNSTRATIFIED_METHODS[kind] for kind in _UNSTRATIFIED_METHODS if kind in kinds]
                subject += f", except those of {series(names)},"
            text += f" {subject} were stratified by the binary outcome."
            if any(has_groups(scenario) and config.get("by") != "row" for scenario, config in stratified_scenarios):
                text += " A group's stratum was whether it had events, non-events or both."
        return text

    def _performance(self) -> Iterator[str]:
        summary = self._account.summary
        largest = summary.groupby("measure", sort=False)["bias_mcse"].max().dropna()
        errors = [f"{_rounded_up(mcse):.2g} for {self._measure(str(label))}" for label, mcse in largest.items()]
        yield self._writer.paragraph(
            say("A method's error was its estimate less the truth of the same replication."),
            say("We report the mean error (bias), the SD of the estimates, and the root mean squared error (RMSE)."),
            say("Each has a Monte Carlo standard error [@morris]."),
            *[say("That of a bias was at most {}.", series(errors or [""]))] * bool(errors),
        )
        if has_intervals(summary):
            yield self._writer.paragraph(*self._of_intervals())
        lacking, total = int((summary["replications"] - summary["used"]).sum()), int(summary["replications"].sum())
        sentences = [say("No sample or resample was drawn again because a fit or a score had failed.")]
        if summary["undefined"].any():
            sentences.append(say("A score that was undefined in a resample was left out of that estimate."))
        if summary["separated"].any() or summary["not_converged"].any():
            sentences.append(say("Fits that were separated or did not converge were kept, and counted."))
        if lacking:
            pattern = "Of {} estimates, {} were missing or had no truth, and each method is summarised over its others."
            sentences.append(say(pattern, total, lacking))
        else:
            scope = " from the stored replications" if self._account.missing_rows_text else ""
            sentences.append(say(f"No estimate was missing{scope}."))
        software = [series({each[name]: None for each in self._account.versions}) for name in ("simstudy", "python")]
        software.append(str(self._account.study["seed"]))
        yield self._writer.paragraph(
            *sentences, say("The study was run with simstudy {} in Python {}, from the seed {}.", *software)
        )

    def _of_intervals(self) -> Iterator[Sentence]:
        summary = self._account.summary
        yield say("Intervals had a nominal level of {}%.", percent(self._account.study["level"]))
        yield say(
            "We report how often they held the truth (coverage), how often they lay wholly below or above it, "
            "and their mean width."
        )
        if (largest := summary["coverage_mcse"].max()) > 0:
            yield say("The Monte Carlo standard error of a coverage was at most {}.", _rounded_up(largest))
        rows = summary[summary["intervals"] > 0]
        if lacking := int((rows["used"] - rows["intervals"]).sum()):
            pattern = "Of {} estimates by methods with intervals, {} had none, and coverage is of the others."
            yield say(pattern, int(rows["used"].sum()), lacking)

    def _measure(self, label: str) -> str:
        """Within a sentence."""
        name = self._glossary.name("measure", label)
        if name == label or label in self._account.study.get("names", ()):
            return name
        return f"the {name if name.startswith(_PROPER_NAMES) else name[0].lower() + name[1:]}"


def _rounded_up(value: float) -> float:
    """To two digits, so that "at most" holds."""
    return float(Context(prec=2, rounding=ROUND_UP).create_decimal(f"{value:.10g}"))
