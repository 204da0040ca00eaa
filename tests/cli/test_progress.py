import time

from stacklint.cli import progress


def test_a_long_run_shows_its_progress_and_then_clears_the_line(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    line, shown = progress.ProgressLine(), ""

    line.update(1, 4)
    while not shown:
        time.sleep(0.01)
        shown = capsys.readouterr().err
    line.update(4, 4)

    assert shown.startswith("\r[#####---------------] 1/4 targets, ")
    assert capsys.readouterr().err.endswith(" \r")


def test_a_short_run_shows_nothing(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 600)
    line = progress.ProgressLine()

    line.update(0, 1)
    line.update(1, 1)

    assert capsys.readouterr().err == ""
