"""The files of figures, and figures in Python."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import pandas as pd
import pytest
from PIL import Image

import simstudy
from drawn import HOSTILE, faults_of, texts_of
from simstudy import InputError
from simstudy.figures import Curves
from simstudy.figures.redrawing import sheet_at
from simstudy.study.experiments import shipped_experiments
from support import contents, run, study

COMMITTED = Path(__file__).parents[2] / "figures"
TWO_SIZES = {"vary": {"sample.n": [40, 80]}, "measures": ["auc"]}


@pytest.fixture(scope="module")
def results():
    return run(**TWO_SIZES, figures=[{"kind": "curves", "width": 85, "dpi": 100}, {"kind": "dots", "dpi": 100}])


def by_name(folder):
    return {path.name: content for path, content in contents(folder).items()}


def test_a_figure_has_its_width_its_fonts_and_its_numbers(results, tmp_path):
    path = results.save_figures(tmp_path, figures=["curves"])[0]
    pdf, svg = path.read_bytes(), ElementTree.parse(path.with_suffix(".svg")).getroot()
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) / 72 * 25.4 == pytest.approx(85)
    assert float(svg.get("width").removesuffix("pt")) / 72 * 25.4 == pytest.approx(85)
    assert Image.open(path.with_suffix(".png")).width == int(85 / 25.4 * 100)
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert not svg.findall(".//{*}text")
    assert list(pd.read_csv(path.with_suffix(".csv"))["bias"]) == pytest.approx(
        list(results.summary()["bias"]), rel=1e-5
    )


@pytest.mark.slow
def test_the_bytes_are_the_same_from_workers_from_the_csv_and_under_any_settings(results, tmp_path):
    results.save_figures(tmp_path / "workers", 2)
    with mpl.rc_context({"font.size": 30, "axes.grid": True, "savefig.bbox": "tight", "text.usetex": True}):
        settings = dict(mpl.rcParams)
        results.save_figures(tmp_path / "here")
        assert results.figure("curves").as_bytes("pdf") == (tmp_path / "here/curves.pdf").read_bytes()
        assert dict(mpl.rcParams) == settings
    shutil.copytree(tmp_path / "here", tmp_path / "again", ignore=shutil.ignore_patterns("*.pdf", "*.svg", "*.png"))
    simstudy.redraw(tmp_path / "again")
    # Five files for each figure, and the record of outputs.
    assert len(expected := by_name(tmp_path / "workers")) == 11
    assert by_name(tmp_path / "here") == by_name(tmp_path / "again") == expected


def test_a_figure_can_be_adjusted_and_shows_in_a_notebook(results):
    figure = results.figure(Curves(show="bias"), title="Mine", limits=[-1, 1])
    assert (figure.get_suptitle(), figure.axes[0].get_ylim()) == ("Mine", (-1, 1))
    figure.axes[0].set_ylabel("A label\nof\nfour\nlines")
    figure.set_layout_engine("constrained")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert not faults_of(figure)


@pytest.mark.parametrize(
    ("which", "options", "message"),
    [
        ("curve", {}, "Did you mean 'curves'"),
        ("curves", {"x": "sample.m"}, "Did you mean 'sample.n'"),
        ("dots", {"widht": 85}, "Did you mean 'width'"),
        ("dots", {"width": 3.5}, "width should be greater than or equal to 60"),
        ("dots", {"limits": [1, 0]}, "do not rise"),
        ("dots", {"methods": {"split": 5}}, "in quotes"),
        ("dots", {"against": "split"}, "paired differences are of"),
        ("dots", {"targets": "external"}, "no external truth"),
        ("differences", {}, "against is missing"),
        ("differences", {"against": "split", "methods": ["split"]}, "no other method"),
        ("heatmap", {"x": "method", "y": "method"}, "twice"),
    ],
)
def test_a_mistake_in_a_figure_is_named(results, which, options, message):
    with pytest.raises(InputError, match=message):
        results.figure(which, **options)


def test_a_damaged_table_is_refused_and_its_pictures_stay(results, tmp_path):
    results.save_figures(tmp_path, figures=["dots"])
    (tmp_path / "dots.csv").write_text((tmp_path / "dots.csv").read_text().replace(",", ";"))
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"dots\.csv has been changed"):
        simstudy.redraw(tmp_path)
    assert contents(tmp_path) == before


def test_a_saved_figure_s_options_can_be_edited_but_not_its_rows(results, tmp_path):
    results.save_figures(tmp_path, figures=["dots"])
    (tmp_path / "dots.csv").write_bytes((tmp_path / "dots.csv").read_bytes().replace(b"\n", b"\r\n"))
    recipe = json.loads((path := tmp_path / "dots.json").read_bytes())

    def edited(**options):
        path.write_text(json.dumps(recipe | {"figure": recipe["figure"] | options}))
        return sheet_at(path).figure()

    assert {"Mine", "AUC: SD"} <= set(texts_of(edited(title="Mine", show="sd")))
    with pytest.raises(InputError, match="targets chose the rows"):
        edited(targets="expected")


def test_labels_stay_text_in_figures_and_make_safe_file_names():
    results = run(measures={"../$\\bad$": "auc"}, methods=dict.fromkeys((*HOSTILE, "NA", "007"), "apparent"))
    assert list(results.figures) == ["_bad__estimates", "_bad__errors"]
    assert {*HOSTILE, "NA", "007"} <= set(texts_of(results.figure("_bad__errors")))
    assert {*HOSTILE, "$a$\x20b"} <= set(texts_of(figure := results.figure("dots", title="$a$\x07b")))
    assert not ElementTree.fromstring(figure.as_bytes("svg")).findall(".//{*}script")


def test_a_method_looks_the_same_whatever_else_a_study_has():
    def looks(methods):
        legend = run(methods=methods, measures=["auc"], replications=2).figure("curves").legends[0]
        styles = [
            (each.get_color(), each.get_marker(), each.get_markerfacecolor(), each.get_fillstyle())
            for each in legend.legend_handles
        ]
        return dict(zip(methods, styles, strict=False))

    repeated = {"kind": "cv", "repeats": 2}
    one = looks({"a": repeated, "b": "oob"})
    other = looks({"split": "split", "c": {"kind": "oob", "resamples": 5}, "cv": "cv", "d": repeated})
    assert (one["a"], one["b"]) == (other["d"], other["c"])
    many = looks({f"cv{folds}": {"kind": "cv", "folds": folds} for folds in range(2, 14)})
    assert len({style[0] for style in many.values()}) == 12
    assert len({(marker, face == "white", filling) for _, marker, face, filling in many.values()}) == 12


def test_names_and_a_style_hold_for_every_figure_unless_it_has_its_own():
    names = {"split": "Holdout", "sample": {"n": "Patients"}}
    figures = [{"kind": "curves", "methods": ["split"]}, {"kind": "dots", "width": 120, "methods": {"split": "Mine"}}]
    results = run(**TWO_SIZES, names=names, style={"width": 85}, figures=figures)
    curves, dots = results.figure("curves"), results.figure("dots")
    assert {"Holdout", "Patients"} <= set(texts_of(curves))
    assert {"Mine", "Patients 40"} <= set(texts_of(dots))
    assert [each.get_figwidth() * 25.4 for each in (curves, dots, results.figure("scatter"))] == pytest.approx(
        [85, 120, 85]
    )
    with pytest.raises(InputError, match=r"names: .*Did you mean 'split'"):
        study(names={"splt": "Holdout"}).run()


def test_overriding_a_file_s_design_drops_the_names_and_figures_that_no_longer_fit():
    changed = simstudy.Study.from_toml("steyerberg2001_gusto", methods=["split", "optimism"], measures=["auc"])
    assert ([figure.stem for figure in changed.figures], changed.names) == (
        ["auc_estimates", "auc_differences", "failures"],
        None,
    )


@pytest.mark.parametrize("name", shipped_experiments())
def test_the_committed_figures_are_those_of_the_experiments_and_are_tidy(name):
    shipped, page = simstudy.Study.from_toml(name), (COMMITTED.parent / "docs/findings.md").read_text("utf-8")
    recipes = {path.stem: json.loads(path.read_bytes())["figure"] for path in (COMMITTED / name).glob("*.json")}
    assert recipes
    if shipped.figures:
        assert recipes == {figure.stem: figure.in_style(shipped.style).plain() for figure in shipped.figures}
    for stem in recipes:
        assert f"figures/{name}/{stem}.png" in page
        assert not faults_of(sheet_at(COMMITTED / name / f"{stem}.json").figure())


def test_the_committed_figures_are_light():
    assert sum(map(len, contents(COMMITTED).values())) < 10_000_000
