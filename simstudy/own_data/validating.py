"""Validate a model on the user's own data."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from simstudy.cores import on_one_thread, worker_count
from simstudy.errors import note
from simstudy.own_data.design import Design
from simstudy.own_data.diagnostics import Findings
from simstudy.own_data.page import check_report_directory, write_report
from simstudy.own_data.request import Columns, Data, Options, Request
from simstudy.own_data.result import Validation, build_table
from simstudy.progress import SHORT_WAIT, Progress
from simstudy.reading import TableOptions
from simstudy.validation import NestedCV
from simstudy.validation.intervals import OF_A_TEST_SET, ByMeasure
from simstudy.writing import resolve_output_directory


def validate(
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
    test_column: str | None = None,
    fold_column: str | None = None,
    group_column: str | None = None,
    bootstrap_counts: str | PathLike[str] | ArrayLike | None = None,
    outcome_type: str | None = None,
    exclude: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    numeric: Sequence[str] | None = None,
    na_values: Any = None,
    sheet: str | None = None,
    drop_missing_outcome: bool = False,
    count_column: str | None = None,
    independent_rows: bool = False,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> Validation:
    """Estimate how well a model fitted to `data` will do on new subjects.

    Parameters
    ----------
    data : DataFrame, path-like or str
        The table, its file, or the name of a known data set. Text columns become categories.
    outcome : str
        The column to predict.
    predictors : sequence of str, optional
        By default, the columns of the formula, or else every column that has no other role.
    event : optional
        The label of a binary outcome's event, if the labels do not say.
    model, pipeline : optional
        As in a study file, or the objects that it names. `model` also takes a scikit-learn estimator, a formula or a
        function, and `pipeline` the path of a TOML file. By default, logistic regression or least squares.
    methods, measures : optional
        As in a study file. Without `methods`, `auto` leads the usual ones.
    threshold : float, optional
        The risk threshold of each threshold measure that does not set its own.
    resamples : int, optional
        The number of resamples of each bootstrap method that does not set its own.
    interval : optional
        An interval for each method that offers it, or "none". Without `methods` and `interval`, each measure gets one
        that is known to attain its coverage for such data.
    level : float, default=0.95
        The confidence level of intervals.
    seed : int, default=1
        The seed of all resampling and fitting.
    jobs : int, optional
        The number of cores. By default, all.
    test_column : str, optional
        Rows with 1 are the test set of `auto` and `split`. The other default methods use only the rows with 0.
    fold_column : str, optional
        The folds of `auto`, `cv` and `cv_pooled`.
    group_column : str, optional
        Rows with one value stay together in every split, fold and resample.
    bootstrap_counts : path-like or array-like, optional
        The count of each row in each resample, (resamples, rows).
    outcome_type : {"binary", "continuous"}, optional
        Settles the type of the outcome.
    exclude : sequence of str, optional
        Columns that are not predictors.
    categorical, numeric : sequence of str, optional
        Columns that hold categories; columns that hold measurements, none of which is a missing-value code.
    na_values : sequence or mapping, optional
        Further missing-value codes, such as ``[999, "?", "glucose=0"]`` or ``{"glucose": [0]}``.
    sheet : str, optional
        A worksheet, or a data frame in an R file. By default, the only one that has the column `outcome`.
    drop_missing_outcome : bool, default=False
        Whether to drop the rows that have no outcome.
    count_column : str, optional
        Frequency weights: a row stands for that many subjects.
    independent_rows : bool, default=False
        Whether the rows are separate subjects although an identifier or whole rows repeat.
    out : path-like, optional
        The output directory of a report.
    progress : bool, default=True
        Whether work of over two seconds shows its progress on standard error.

    Raises
    ------
    InputError
        If an option is invalid, or if the table could give a misleading estimate.
    """
    table_options = TableOptions.from_arguments(locals())
    core_count = worker_count(jobs)
    options = Options.checked(
        methods, measures=measures, threshold=threshold, resamples=resamples, seed=seed, interval=interval, level=level
    )
    output_directory = None if out is None else resolve_output_directory(out)
    if output_directory is not None:
        check_report_directory(output_directory)
    roles = [name for name in (test_column, fold_column) if name is not None]
    columns = Columns(outcome, predictors, event, group_column, table_options, roles)
    request = Request.checked(data, columns, model, pipeline, options)
    test_interval = options.interval
    if interval != "none" and not isinstance(test_interval, OF_A_TEST_SET):
        test_interval = ByMeasure()
    bar = Progress("Fits", is_shown=progress, after=SHORT_WAIT)
    design = Design(
        request,
        test_column=test_column,
        fold_column=fold_column,
        bootstrap_counts=bootstrap_counts,
        has_default_methods=methods is None,
        test_interval=test_interval,
        worker_count=core_count,
        progress=bar,
    )
    with bar:
        result, findings = on_one_thread(
            _run_design,
            design,
            request,
            bar,
            adds_intervals=methods is None and interval is None,
            has_report=out is not None,
        )
    for text in result.notes:
        note(text)
    if output_directory is not None and findings is not None:
        write_report(result, findings, design.main.comparison.measures, output_directory)
    return result


def _run_design(
    design: Design, request: Request, bar: Progress, *, adds_intervals: bool, has_report: bool
) -> tuple[Validation, Findings | None]:
    for evaluation in design.evaluations:
        evaluation.check_model()
    if adds_intervals and design.internal is not None:
        design.internal.add_default_intervals()
    diagnostics = design.make_diagnostics() if has_report else None
    fit_count = sum(evaluation.count_fits() for evaluation in design.evaluations)
    bar.expect(fit_count + (diagnostics.fit_count if diagnostics else 0))

    records, notes = [], []
    for evaluation in design.evaluations:
        evaluation_records, evaluation_notes = evaluation.estimate()
        records += evaluation_records
        notes += evaluation_notes
    labels = [*request.methods, NestedCV.kind]
    records.sort(key=lambda record: labels.index(record["method"]))
    notes = list(dict.fromkeys([*notes, *design.iter_notes()]))
    result = Validation(build_table(records), *design.describe_input(), notes, request.options.level)
    return result, diagnostics.compute_findings() if diagnostics else None
