"""The examples in the documentation run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import simstudy
from simstudy.cli import app
from support import frame_of, regression

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language):
    found = [
        (page, code)
        for page in PAGES
        for code in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
    ]
    return [pytest.param(code, id=page.name) for page, code in found]


@pytest.mark.parametrize("code", examples("python"))
def test_a_python_example_prints_its_table_or_saves_its_figure(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "example"})
    assert "method" in capsys.readouterr().out or list(tmp_path.glob("*.pdf"))


@pytest.mark.parametrize("text", examples("toml"))
def test_a_study_file_runs(text, tmp_path):
    (tmp_path / "study.toml").write_text(text, "utf-8")
    results = simstudy.Study.from_toml(tmp_path / "study.toml", replications=1).run(jobs=1, progress=False)
    assert results.estimates["estimate"].notna().all()


@pytest.mark.slow
@pytest.mark.parametrize("text", [each for each in examples("sh") if "simstudy " in each.values[0]])
def test_the_commands_run_and_a_synopsis_names_real_options(text, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    frame_of(*regression(rng, 80, 2)).rename(columns={"y": "died"}).to_csv("patients.csv", index=False)
    for line in re.findall(r"^simstudy (.*(?:\n +.*)*)", text, re.M):
        command, *arguments = shlex.split(line, comments=True)
        options = CliRunner().invoke(app, [command, "--help"]).stdout
        if any(re.fullmatch(r"\[?[A-Z|]+\]?", each) for each in arguments):
            assert all(option in options for option in re.findall(r"--[a-z-]+", line))
            continue
        sooner = {"--reps": "20", "--jobs": "1", "--seconds": "0.1"}
        arguments += [f"{option}={value}" for option, value in sooner.items() if f"{option} " in options]
        result = CliRunner().invoke(app, [command, *arguments])
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings].count(anchor) == 1, (
                anchor
            )
