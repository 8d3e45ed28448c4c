import pytest

from simstudy import errors
from simstudy.reading import open_table


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_table(path).sample("y", options.pop("predictors", None), **options)

    return read


@pytest.fixture
def notes(monkeypatch):
    """Gives those made so far, without the file's name."""
    made = []
    monkeypatch.setattr(errors, "_noted", set())
    monkeypatch.setattr(errors, "note", made.append)
    return lambda: [message.split(": ", 1)[-1] for message in made]
