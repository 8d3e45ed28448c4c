import pytest

from simstudy import InputError
from simstudy.reading import read_toml


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", newline="\n"):
        (tmp_path / "study.toml").write_text(text, encoding, newline=newline)
        return read_toml(tmp_path / "study.toml")

    return load


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_loads_however_it_was_saved(load, encoding, newline):
    assert load('title = "Étude"\nseed = 3\n', encoding, newline) == {"title": "Étude", "seed": 3}


@pytest.mark.parametrize(
    "line",
    [
        r'data = "C:\Users\ann\ward.csv"',
        r'data = "data\new.csv"',
        r'data = "tables\first"',
        r'data = """data\new.csv"""',
        r'folder = "D:\"',
        r'data = "\\server\trial.csv"',
        r'vary = { "population.data" = ["a.csv", "raw\table.xlsx"] }',
        r'params = { cache = "..\temp" }',
        r'title = "The slope $\beta$"',
    ],
)
def test_a_backslash_that_would_be_misread_is_refused(load, line):
    with pytest.raises(InputError, match=r"study\.toml: line 2 has a backslash .* Use single quotes"):
        load(f"seed = 1 # Ann's\n{line}\n")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"'C:\new\ward.csv'", r"C:\new\ward.csv"),
        (r'"C:\\new\\ward.csv"', r"C:\new\ward.csv"),
        (r'"caf\u00e9.csv"', "café.csv"),
        (r'"a.csv" # was "C:\new.csv"', "a.csv"),
        (r'"Two\nlines, \"quoted\""', 'Two\nlines, "quoted"'),
        ('"""one \\\n  line"""', "one line"),
    ],
)
def test_backslashes_that_are_meant_are_kept(load, written, meant):
    assert load(f"text = {written}") == {"text": meant}


def test_a_mistake_is_shown_with_what_an_editor_hides(load):
    with pytest.raises(InputError, match=r"line 2, .*'seed\\xa0= 1'"):
        load("title = 'a'\nseed\xa0= 1\n")
