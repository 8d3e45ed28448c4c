"""Run the user's pipeline in a population that resembles their data."""

import hashlib
import tomllib
from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from simstudy import limits
from simstudy.components import Component, explained, is_plain, to_plain
from simstudy.cores import on_one_thread, worker_count
from simstudy.errors import InputError, located, note
from simstudy.outputs import can_replace, save_outputs
from simstudy.own_data.advice import SIZE_FACTORS, Advice, advice_from, sizes_around
from simstudy.own_data.intervals import fits_are_cheap
from simstudy.own_data.matching import matched
from simstudy.own_data.request import Columns, Data, Options, Request, folder_of
from simstudy.populations import Lookalike
from simstudy.progress import SHORT_WAIT, Progress
from simstudy.reading import TableOptions, read_toml
from simstudy.reading.datasets import DATASETS
from simstudy.study import Study
from simstudy.study.precision import Replications
from simstudy.study.running import RunOptions
from simstudy.validation import Apparent
from simstudy.validation.comparison import Comparison
from simstudy.writing import resolve_output_directory

STUDY_FILE = "study.toml"
# An RMSE from R replications has a Monte Carlo error of about 1 / √(2R) of itself: 5% and 10%.
_REPLICATIONS_IF_CHEAP, _REPLICATIONS = 200, 50
# Ten for each row keep the error of truth far below that of any method. These are the fewest and the most.
_TEST_CASES = 2_000, 200_000
_PREAMBLE = "# Written by `simstudy advise`. Change it as you like, and run it with `simstudy run`.\n"


class _Effort(Component):
    replications: Replications | None


def advise(
    data: Data,
    outcome: str,
    *,
    predictors: Sequence[str] | None = None,
    event: object = None,
    model: Any = None,
    pipeline: Any = None,
    methods: Any = None,
    measures: Any = None,
    threshold: float | None = None,
    resamples: int | None = None,
    interval: Any = None,
    level: float = 0.95,
    seed: int = 1,
    jobs: int | None = None,
    group_column: str | None = None,
    outcome_type: str | None = None,
    exclude: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    numeric: Sequence[str] | None = None,
    na_values: Any = None,
    sheet: str | None = None,
    drop_missing_outcome: bool = False,
    count_column: str | None = None,
    independent_rows: bool = False,
    replications: Any = None,
    out: str | PathLike[str] | None = None,
    under: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Advice:
    """How far each method is off on data like these, and what more or fewer subjects would bring.

    The options are those of `validate`. `replications` are 200 by default, and 50 where a fit is costly. The study
    file, the run and its report go into the folder `out`, or into one `under` that folder which is named for the study.
    """
    table_options = TableOptions.from_arguments(locals())
    cores = worker_count(jobs)
    options = Options.checked(
        methods, measures=measures, threshold=threshold, resamples=resamples, seed=seed, interval=interval, level=level
    )
    with explained():
        replications = _Effort(replications=replications).replications
    if out is not None:
        resolve_output_directory(out)
    columns = Columns(outcome, predictors, event, group_column, table_options)
    request = Request.checked(data, columns, model, pipeline, options)
    sample, (n, p) = request.sample, request.sample.X.shape
    Comparison.checked(request.methods, options.measures, sample.outcome, n, sample.group_count).for_pipeline(
        request.pipeline
    )
    with located(f"at {max(SIZE_FACTORS.values())} times the rows"):
        limits.SAMPLE_CELLS.enforce(max(SIZE_FACTORS.values()) * n * p)
    if not (sample.X[0] != sample.X).any():
        raise InputError("no predictor varies, so there is nothing to resemble. Name others.")

    with Progress("Fits to match the signal", is_shown=progress, after=SHORT_WAIT) as bar:
        match = on_one_thread(matched, request, _table_options(data, request), cores, bar)
    if replications is None:
        replications = _REPLICATIONS_IF_CHEAP if fits_are_cheap(sample, request.pipeline) else _REPLICATIONS
    settings = _settings(request, match.options, replications, folder_of(pipeline))
    text = _as_toml(settings)
    folder = Path(out) if out is not None else None if under is None else Path(under, _name_for(data, settings))
    if folder is None or text is None:
        study, file, save_file = Study(**settings), None, None
        if folder is not None:
            note("No study file is saved, since it cannot hold Python objects. The result's `study` has it all.")
    else:
        _check_same_study(folder, text)
        study = Study(**{"folder": folder.absolute(), **tomllib.loads(text)})
        file = folder / STUDY_FILE
        save_file = partial(_save_study_file, file.absolute(), text)
    results = study._run(folder, RunOptions(cores, progress=progress, on_first_write=save_file))
    return advice_from(request, match, study, results, file)


def _table_options(data: Data, request: Request) -> dict[str, Any]:
    """A study names columns by text, and must find its file from any folder."""
    if isinstance(data, pd.DataFrame):
        data = data.rename(columns=str)
    elif data not in DATASETS:
        data = str(Path(request.table.name).absolute())
    sample, columns, (fewest, most) = request.sample, request.columns, _TEST_CASES
    options = {
        "data": data,
        "outcome": sample.layout.outcome,
        "predictors": None if columns.predictors is None else list(sample.layout.names),
        "event": None if columns.event is None else request.event,
        "group": None if columns.group is None else str(columns.group),
        "continuous": None if sample.outcome.has_events else True,
        **columns.table_options.plain(),
        "test_cases": min(max(10 * len(sample.y), fewest), most),
    }
    return {name: value for name, value in options.items() if value is not None}


def _settings(request: Request, lookalike: dict[str, Any], replications: object, folder: Path) -> dict[str, Any]:
    """Other sizes need only their truth, so they have only the method that takes no further fit."""
    options, methods, n = request.options, request.methods, len(request.sample.y)
    here = {"sample.n": [n]}
    settings = {
        "title": "Validation in a population that resembles the data",
        "aim": "We asked how far each validation is off on data like ours, and what another sample size would bring.",
        "seed": options.seed,
        "replications": replications,
        "level": options.level,
        "folder": folder.absolute() if request.pipeline.runs_users_code else None,
        "measures": options.measures,
        "vary": {"sample.n": sorted({*sizes_around(n).values()})},
        "pipelines": {"model": request.pipeline},
        "methods": methods | {Apparent.kind: methods.get(Apparent.kind, Apparent())},
        "only": {label: here for label in methods if label != Apparent.kind} or None,
        "figures": [
            {"kind": "dots", "name": "errors", "show": ["bias", "rmse"], "where": here},
            {"kind": "curves", "name": "sample_size", "x": "sample.n", "methods": [Apparent.kind]},
        ],
        "population": {"kind": Lookalike.kind, **lookalike},
    }
    return {name: value for name, value in settings.items() if value is not None}


def _as_toml(settings: dict[str, Any]) -> str | None:
    """None if they hold an object, or a None, which TOML cannot."""
    if not is_plain(settings):
        return None
    plain = to_plain(settings, defaults=False)
    for table in (plain["methods"], plain.get("measures", {})):
        table |= {label: each["kind"] for label, each in table.items() if len(each) == 1}
    try:
        return _PREAMBLE + tomli_w.dumps(plain)
    except TypeError:
        return None


def _name_for(data: Data, settings: dict[str, Any]) -> str:
    """Another study gets another folder, and more replications of this one extend it."""
    digest = hashlib.sha256(repr(to_plain(settings | {"replications": None})).encode()).hexdigest()[:6]
    stem = Path(data).name.partition(".")[0] if isinstance(data, str | PathLike) else "table"
    return f"advice-{stem}-{digest}"


def _check_same_study(directory: Path, text: str) -> None:
    """Raise InputError if `directory` holds another study than `text`, apart from its number of replications."""
    file, ignored_keys = directory / STUDY_FILE, {"replications": None}
    if file.is_file():
        if read_toml(file) | ignored_keys != tomllib.loads(text) | ignored_keys:
            raise InputError(f"{file} is of another study. Nothing was changed. Choose another directory (--out).")
    elif (directory / "manifest.json").is_file():
        raise InputError(f"{directory} holds another run. Nothing was changed. Choose another directory (--out).")


def _save_study_file(path: Path, text: str) -> None:
    """Write the study file, unless the user has edited it."""
    if can_replace(path):
        save_outputs(path.parent, {path.name: text})
    elif read_toml(path) != tomllib.loads(text):
        note(f"{path} may have your edits, so it is left as it is, with another number of replications.")
