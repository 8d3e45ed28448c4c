from types import SimpleNamespace

import pytest

from simstudy import progress


def output_of(seconds_each, monkeypatch, capsys, **options):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with progress.Progress("Fits", after=progress.SHORT_WAIT, **options) as bar:
        bar.expect(100)
        for _ in range(100):
            clock.now += seconds_each
            bar.advance(1)
    return capsys.readouterr()


@pytest.mark.parametrize(("seconds_each", "is_shown"), [(0.01, True), (1, False)])
def test_short_or_silenced_work_shows_nothing(seconds_each, is_shown, monkeypatch, capsys):
    assert output_of(seconds_each, monkeypatch, capsys, is_shown=is_shown) == ("", "")


def test_a_log_gets_a_few_lines_while_long_work_goes_on(monkeypatch, capsys):
    out, err = output_of(1, monkeypatch, capsys, is_shown=True)
    assert not out
    assert err.startswith("Fits: 6 of 100, left: 0:01:34")
    assert len(err.splitlines()) == 5


def test_the_time_left_is_not_guessed_from_a_first_fit_that_waited_for_the_compiler(monkeypatch, capsys):
    assert output_of(10, monkeypatch, capsys, is_shown=True).err.startswith("Fits: 2 of 100, left: 0:16:20")
