"""Each kind of figure shows the right numbers, at any size."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from numpy.testing import assert_allclose

from drawn import HOSTILE, estimates_of, faults_of, figure_of, made_up_rows, sheet_of, texts_of, with_intervals
from simstudy import InputError
from simstudy.figures import FIGURES
from simstudy.figures.defaults import default_figures
from simstudy.figures.sheets import Sheet
from support import run

SIZES = {"sample.n": [400, 100, 200]}
GRID = {"sample.n": [50, 100], "population.p": [2, 4, 8]}
LARGE_GRID = {
    "sample.n": [50, 100, 200, 400, 800],
    "population.p": [5, 10, 20, 40, 80],
    "population.prevalence": [0.05, 0.1, 0.3, 0.5],
    "population.correlation": ["independent", '{"kind": "ar1", "rho": 0.5}'],
}
KINDS = {kind.kind: {"against": "apparent"} if kind.kind == "differences" else {} for kind in FIGURES}


def marked(axes):
    """The points of each method."""
    return [line.get_xydata() for line in axes.lines if line.get_marker() not in ("None", "", "|", "_")]


def shapes(axes, kind):
    return [each for each in axes.collections if isinstance(each, kind)]


def close(drawn, expected):
    # A figure's table has six digits.
    assert_allclose(np.array(drawn, float), np.array(expected, float), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("methods", [1, 12])
@pytest.mark.parametrize("vary", [{}, GRID, LARGE_GRID], ids=["1", "6", "200"])
def test_the_default_figures_fit_a_page_and_show_every_scenario(vary, methods):
    estimates = estimates_of(with_intervals(made_up_rows(vary, methods, replications=8)))
    for declared in default_figures(estimates.summary(), estimates.glossary):
        sheet = Sheet.of(declared, estimates)
        figure = sheet.figure()
        assert (faults_of(figure), sheet.instructions.left_out) == ([], "")
        assert len(pd.read_csv(io.StringIO(sheet.csv))) == len(estimates.summary()) * (
            8 if declared.kind == "zip" else 1
        )
        assert figure.get_figheight() * 25.4 <= 240


@pytest.mark.parametrize("kind", KINDS)
def test_long_and_odd_labels_fit_one_column_of_a_journal(kind):
    methods = ["apparent", "a label that goes on, and on, and on for longer than a line of any journal", HOSTILE[4]]
    rows = with_intervals(made_up_rows({"scenario": ["x" * 70, HOSTILE[0]]}, methods, replications=8))
    figure = figure_of(rows, kind, width=85, title="A title that is far too long for one line " * 2, **KINDS[kind])
    assert not faults_of(figure)
    assert any(HOSTILE[4] in text for text in texts_of(figure))


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"zip"}))
def test_a_figure_is_drawn_even_without_any_estimate(kind):
    rows = made_up_rows(methods=2, replications=1).assign(estimate=np.nan)
    assert not faults_of(figure_of(rows, kind, **KINDS[kind]))


def test_curves_show_each_statistic_with_its_band():
    rows = made_up_rows(SIZES)
    summary = estimates_of(rows).summary().sort_values("sample.n")
    for axes, name in zip(
        figure_of(rows, "curves", show=["bias", "sd", "rmse"]).axes, ["bias", "sd", "rmse"], strict=True
    ):
        for points, band, method in zip(
            marked(axes), shapes(axes, PolyCollection), rows["method"].unique(), strict=True
        ):
            own = summary[summary["method"] == method]
            close(points, own[["sample.n", name]])
            edges = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1].agg(["min", "max"])
            close(edges, own[[name]].to_numpy() + np.outer(own[f"{name}_mcse"], [-1.96, 1.96]))


def test_a_map_of_winners_has_each_scenario_s_lowest_rmse_and_how_far_one_method_is_above_it():
    rows = made_up_rows(GRID, 4)
    rmse = estimates_of(rows).summary().pivot_table("rmse", list(GRID), "method")
    rivals, options = rmse.drop(columns="cv"), {"x": "population.p", "against": "cv", "methods": list(rmse.columns)}
    table = pd.read_csv(io.StringIO(sheet_of(rows, "winners", **options).csv))
    assert list(table["method"]) == list(rivals.idxmin(axis=1))
    figure = figure_of(rows, "winners", **options)
    numbers = [int(text.get_text().replace("−", "-")) for text in figure.axes[0].texts]
    assert numbers == list((100 * (rmse["cv"] / rivals.min(axis=1) - 1)).round())
    assert sorted(map(tuple, np.vstack(marked(figure.axes[0])).round())) == [(x, y) for x in range(3) for y in range(2)]


def test_curves_take_a_key_that_is_no_number():
    rows = made_up_rows({"population.correlation": LARGE_GRID["population.correlation"]}, 1)
    figure = figure_of(rows, "curves", show="bias")
    assert {"independent", "ar1 (rho 0.5)", "Correlation"} <= set(texts_of(figure))
    close(marked(figure.axes[0])[0][:, 1], estimates_of(rows).summary()["bias"])


def test_values_that_differ_in_their_last_digits_stay_apart():
    figure = figure_of(made_up_rows({"population.auc": [0.7, 0.70000000001]}, 1), "dots")
    assert [axes.get_title() for axes in figure.axes] == ["population AUC 0.7", "population AUC 0.70000000001"]


def test_curves_can_have_a_line_per_setting_and_a_truth_per_target():
    results = run(
        measures=["auc"], methods=["split"], sample=None, vary={"sample.epv": [5, 10], "population.p": [2, 3]}
    )
    figure = results.figure("curves", x="n", lines="population.p", show="sd")
    assert [text.get_text() for text in figure.legends[0].texts] == ["p 2", "p 3"]
    close(marked(figure.axes[0]), [rows[["n", "sd"]] for _, rows in results.summary().groupby("p")])

    figure = results.figure("curves", x="n", targets=["conditional", "training"], where={"population.p": 2})
    means = results.estimates.query("p == 2").groupby("n")[["truth", "truth_training", "estimate"]].mean()
    close([line.get_ydata() for line in figure.axes[0].lines], means.T)


def test_distributions_show_the_quantiles_and_the_mean():
    rows = made_up_rows()
    (axes,), estimates = figure_of(rows, "distributions").axes, rows.groupby("method", sort=False)["estimate"]
    truth, *bars = (np.array(each.get_segments())[:, :, 0] for each in shapes(axes, LineCollection))
    close(bars, [estimates.quantile(shares).unstack() for shares in ([0.25, 0.75], [0.05, 0.95])])
    close([points[0, 0] for points in marked(axes)], estimates.mean())
    close(truth, np.full((3, 2), rows["truth"].mean()))


def test_a_histogram_s_table_has_every_estimate():
    rows = made_up_rows(SIZES)
    bins = pd.read_csv(io.StringIO(sheet_of(rows, "histograms").csv))
    means = (
        (bins["share"] * (bins["from"] + bins["to"]) / 2).groupby([bins["sample.n"], bins["method"]], sort=False).sum()
    )
    assert_allclose(means, estimates_of(rows).summary()["estimate"], atol=(bins["to"] - bins["from"]).max() / 2)


@pytest.mark.parametrize("points", ["replications", "scenarios"])
def test_a_scatter_has_truth_across_and_the_estimate_up(points):
    rows = made_up_rows(SIZES if points == "scenarios" else {})
    expected = estimates_of(rows).summary() if points == "scenarios" else rows
    drawn = [shapes(axes, PathCollection)[0].get_offsets() for axes in figure_of(rows, "scatter", points=points).axes]
    close(drawn, [own[["truth", "estimate"]] for _, own in expected.groupby("method", sort=False)])


def test_dots_and_lollipops_put_each_scenario_in_its_row():
    rows = made_up_rows(SIZES)
    biases = estimates_of(rows).summary()["bias"].to_numpy().reshape(3, 3).T
    dots, lollipops = figure_of(rows, "dots", rows="scenario", show="bias"), figure_of(rows, "lollipops")
    for figure in (dots, lollipops):
        points = np.array([each for axes in figure.axes for each in marked(axes)])
        close(points[:, :, 0], biases)
        assert (points[:, :, 1].round() == [0, 1, 2]).all()
        assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["n 400", "n 100", "n 200"]


def test_differences_have_the_interval_of_paired_values():
    rows = made_up_rows(methods=2)
    paired = np.subtract(*rows["estimate"].to_numpy().reshape(2, -1)[::-1])
    (axes,) = figure_of(rows, "differences", against="apparent", show="bias").axes
    (ends,) = (line.get_xdata() for line in axes.lines if line.get_marker() == "|")
    close(ends, paired.mean() + np.array([-1.96, 1.96]) * paired.std(ddof=1) / len(paired) ** 0.5)


def test_a_nested_loop_s_steps_stand_above_their_values():
    rows = made_up_rows(GRID, 1)
    panel, strip = figure_of(rows, "nested_loop", loops="population.p").axes
    summary = estimates_of(rows).summary().sort_values(["population.p", "sample.n"])
    close(panel.lines[1].get_ydata()[::2], summary["bias"])
    assert [text.get_text() for text in strip.texts] == ["p: 2; 4; 8", "n: 50; 100"]
    for line, key in zip(strip.lines, ["population.p", "sample.n"], strict=True):
        assert list(pd.Series(line.get_ydata()[::2]).rank()) == list(summary[key].rank())


def test_heat_maps_have_each_value_in_its_cell():
    rows = made_up_rows(GRID, 2)
    summary = estimates_of(rows).summary().assign(percent=lambda table: 100 * table["separated"] / table["fits"])
    _, *panels = figure_of(rows, "heatmap", x="population.p", y="sample.n").axes
    cells = [shapes(axes, QuadMesh)[0].get_array() for axes in panels]
    close(cells, summary["bias"].to_numpy().reshape(2, 3, 2).transpose(2, 0, 1))
    _, failures = figure_of(rows, "failures").axes
    close(shapes(failures, QuadMesh)[0].get_array(), summary["percent"].to_numpy().reshape(6, 2).T)


@pytest.mark.parametrize(
    ("kind", "options", "remark"),
    [
        ("curves", {"show": "rmse"}, "1 point clipped"),
        ("dots", {}, "1 point clipped"),
        ("lollipops", {}, "1 point clipped"),
        ("nested_loop", {}, "1 point clipped"),
        ("heatmap", {}, "1 cell clipped"),
        ("scatter", {"points": "scenarios"}, "1 point clipped"),
        ("scatter", {"where": {"sample.n": 400}}, "2 points clipped"),
        ("histograms", {}, "2 estimates clipped"),
        ("distributions", {}, "1 mean clipped"),
    ],
)
def test_a_heavy_tail_is_clipped_and_counted(kind, options, remark):
    rows = made_up_rows(SIZES, replications=100)
    rows.loc[[3, 4], "estimate"] = -1e9, -1e4
    figure = figure_of(rows, kind, **options)
    assert sum(remark in text for text in texts_of(figure)) == 1
    assert all(min(*axes.get_xlim(), *axes.get_ylim()) > -3 for axes in figure.axes)
    assert ("2" in texts_of(figure)) == (kind == "distributions")


def test_a_wild_scenario_does_not_flatten_the_distributions_of_the_others():
    rows = made_up_rows(SIZES)
    rows.loc[rows["sample.n"] == 100, "estimate"] *= 1000
    figure = figure_of(rows, "distributions")
    assert [axes.get_xlim()[1] < 1 for axes in figure.axes] == [True, False, True]
    assert "Each panel has its own scale." in figure.legends[0].get_title().get_text()


@pytest.mark.parametrize("kind", ["curves", "distributions", "histograms", "lollipops"])
def test_a_large_bias_is_a_finding_and_is_never_clipped(kind):
    rows = made_up_rows(SIZES, 6, replications=100)
    # As an apparent AUC is with many predictors: nearly always 1, which gives it a heavy tail too.
    rows.loc[rows["method"] == "apparent", "estimate"] = np.where(np.arange(300) % 100, 5, 4.9)
    assert not any("clipped" in text for text in texts_of(figure_of(rows, kind)))


@pytest.mark.parametrize(
    ("best", "words"),
    [
        ("higher", "above 0 is"),
        ("lower", "below 0 is"),
        (1.0, "above 0 is"),
        (0.0, "below 0 is"),
        (0.73, "nearer 0.73"),
    ],
)
def test_an_axis_says_which_side_is_optimistic(best, words):
    rows = made_up_rows(SIZES)
    figure = Sheet.of(sheet_of(rows, "curves", show="bias").instructions.figure, estimates_of(rows, best)).figure()
    assert words in figure.axes[0].get_ylabel().replace("\n", " ")


def test_a_figure_says_what_it_has_no_room_for():
    sheet = sheet_of(made_up_rows({"sample.n": range(40)}, 1, replications=2), "dots", rows="scenario")
    assert any("Only 30 of the 40 scenarios" in text for text in texts_of(sheet.figure()))


@pytest.mark.parametrize("replications", [30, 1000])
def test_a_zip_plot_has_its_misses_above_the_centile_of_its_coverage(replications):
    rows = with_intervals(made_up_rows(methods=2, replications=replications))
    rows.loc[rows["method"] == "split", ["lower", "upper"]] = np.nan
    figure, own = figure_of(rows, "zip"), rows.dropna()
    ((lines,),) = (shapes(axes, LineCollection) for axes in figure.axes)
    ends, centiles = np.array(lines.get_segments())[:, :, 0], np.array(lines.get_segments())[:, 0, 1]
    holds, coverage = ends.prod(axis=1) <= 0, own["truth"].between(own["lower"], own["upper"]).mean()
    assert len(ends) == min(replications, 200)
    assert (holds == (centiles < 100 * coverage)).all()
    assert (holds == (lines.get_colors()[:, 1] > 0.5)).all()
    assert (np.diff(np.abs(ends.sum(axis=1))) >= 0).all()
    assert set(ends[:, 0].round(4)) <= set((own["lower"] - own["truth"]).round(4))
    assert [90, 90] in [list(line.get_ydata()) for line in figure.axes[0].lines]


def test_coverage_and_misses_stand_beside_their_nominal_shares():
    rows = with_intervals(made_up_rows(SIZES))
    rows.loc[rows["method"] == "cv", ["lower", "upper"]] = np.nan
    summary, names = estimates_of(rows).summary().sort_values("sample.n"), ["coverage", "too_low", "too_high", "width"]
    figure = figure_of(rows, "curves", show=names)
    for axes, name, nominal in zip(figure.axes, names, [0.9, 0.05, 0.05, None], strict=True):
        close(
            marked(axes), [summary.loc[summary["method"] == each, ["sample.n", name]] for each in ("apparent", "split")]
        )
        assert [line.get_ydata()[0] for line in axes.lines if line.get_marker() == "None"] == [
            pytest.approx(nominal)
        ] * bool(nominal)
    assert [text.get_text() for text in figure.legends[0].texts] == ["apparent", "split", "Nominal level"]


@pytest.mark.parametrize(("kind", "options"), [("zip", {}), ("dots", {"show": ["bias", "coverage"]})])
def test_a_figure_of_intervals_needs_some(kind, options):
    with pytest.raises(InputError, match="none of these methods has intervals"):
        figure_of(made_up_rows(), kind, **options)
