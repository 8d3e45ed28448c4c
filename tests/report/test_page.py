"""report.html, as a browser shows it, and the files beside it."""

import csv
import shutil

import pytest
from playwright.sync_api import sync_playwright

import simstudy
from drawn import HOSTILE
from support import frame_of, regression, study

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
TITLE = "</title><script>document.title = 'ran'</script> 50% & more_ {{ 7 * 7 }}"


def fussy(X, y):
    if len(y) < 50:
        raise ValueError("=<img src=x onerror=alert(1)>")
    return lambda X: 0.5 + 0.4 * (X[:, 0] > 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    design = {
        "title": TITLE,
        "aim": "<b>{}</b> [@morris]",
        "scenarios": [{"name": HOSTILE[0]}, {"name": "@SUM(1)", "sample.n": 80}],
        "pipelines": {"-2+3": fussy},
        "methods": dict.fromkeys(HOSTILE, "split"),
        "measures": {"+A1": "auc"},
        "figures": [{"kind": "dots", "title": '"><script>alert(2)</script>'}, {"kind": "failures"}],
        "style": {"dpi": 72},
    }
    study(**design).run(out, jobs=1, progress=False)
    return out


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on the PATH")
def test_the_page_stands_alone_and_shows_labels_as_text(folder, tmp_path):
    alone = shutil.copy(folder / "report.html", tmp_path / "alone.html")
    requests, trouble = [], []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=BROWSER) as browser:
        # The page's own policy would hide a script that slipped through.
        page = browser.new_page(offline=True, bypass_csp=True)
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda each: trouble.append(each))
        page.goto(alone.as_uri())
        for summary in page.locator("details:not([open]) > summary").element_handles():
            summary.click()
        text = page.inner_text("body")

        assert page.title() == page.inner_text("h1") == TITLE
        assert ([url for url in requests if not url.startswith("data:")], trouble) == ([alone.as_uri()], [])
        assert page.locator("script, b").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        assert page.locator("#methods-text h3").all_inner_texts() == [
            "Aims",
            "Data-generating mechanisms",
            "Estimands",
            "Methods",
            "Performance measures",
        ]
        assert set(HOSTILE) <= set(page.locator("#results td").all_inner_texts())
        assert "=<img src=x onerror=alert(1)>" in page.inner_text("#failures")
        for expected in ("<b>{}</b> [@morris]", "The seed was 3.", "numpy ", "Stat Med 2019;38:2074"):
            assert expected in text
        for width in (360, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_no_csv_of_a_run_or_a_replay_has_a_formula(folder, tmp_path):
    study(methods={"=1+1": "split"}).replay(0).save(tmp_path)
    paths = [*folder.rglob("*.csv"), *tmp_path.glob("*.csv")]
    cells = {cell for path in paths for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row}
    assert len(paths) == 9
    assert {"'=1+1", "'@SUM(1)", "'-2+3", "'+A1", "50% & more_", "$x"} <= cells
    assert not {"=1+1", "@SUM(1)", "-2+3", "+A1"} & cells
    assert "=1+1" in set(simstudy.load(folder).summary()["method"])


def test_results_show_as_text_in_a_notebook(folder, rng):
    shown = simstudy.load(folder)._repr_html_()
    assert "<script>" not in shown
    frame = frame_of(*regression(rng, 40, 2)).rename(columns={"y": "<y>"})
    assert "&lt;y&gt;" in simstudy.validate(frame, outcome="<y>", methods=["cv"], jobs=1)._repr_html_()
    assert '<td style="text-align:left">50% &amp; more_</td>' in shown
