"""bench/plant_faults.py runs the tests on a copy of the package, which must be whole."""

import runpy
import tomllib

from support import ROOT


def test_the_copy_with_a_fault_has_every_package(tmp_path):
    script = runpy.run_path(str(ROOT / "bench/plant_faults.py"))
    file, old, new = script["FAULTS"]["x + 0.0 = x"]
    script["plant"](tmp_path, file, old, new)
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert [name for name in packages if not tmp_path.joinpath(*name.split(".")).is_dir()] == []
    assert (tmp_path / "eggfold" / file).read_text() == (ROOT / file).read_text().replace(old, new)
