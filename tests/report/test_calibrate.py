"""The `calibrate` command."""

import pytest
from support import read

from eggfold.cli.main import run
from eggfold.dialects.stablehlo import kernels
from eggfold.extract.cost import Machine, built_in, load_cost
from eggfold.report import calibration


def test_the_fit_finds_the_machine_that_made_the_times():
    ours = dict(built_in("tensor").file.machine)
    truth = Machine(**{key: 3 * ours[key] for key in calibration.RATES}, fused=0.3)
    programs = [read(text) for text in kernels.kernels()]
    fit = calibration.fit(programs, [5000 + calibration.estimate(program, truth) for program in programs])
    assert dict(fit.machine) == pytest.approx(dict(truth), rel=0.05) and fit.factor < 1.01


def test_it_writes_a_cost_file_that_says_where_it_is_from(tmp_path, monkeypatch):
    few = kernels.kernels()[:6]
    monkeypatch.setattr(kernels, "kernels", lambda: few)
    monkeypatch.setattr(calibration, "PASSES", 1)
    assert run(["calibrate", "-o", str(path := tmp_path / "mine.toml")]) == 0
    ours, mine = built_in("tensor").file, load_cost(path).file
    assert mine.machine != ours.machine and mine.replace(machine=ours.machine) == ours
    assert "6 kernels on XLA" in path.read_text()


def test_a_file_that_cannot_be_written_is_refused_first(tmp_path, monkeypatch, capsys):
    monkeypatch.delattr(calibration, "calibrate")
    assert run(["calibrate", "-o", str(tmp_path / "none/mine.toml")]) == 2
    assert "cannot write" in capsys.readouterr().err
