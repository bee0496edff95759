import re
import subprocess
import sys

import matplotlib.image
from click.testing import CliRunner

from onlinefc.cli import main


def test_the_demo_prints_a_forecast_and_scores_and_draws(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
    lines = result.stdout.splitlines()[1:]
    assert len(lines) == 7 and len(result.output.splitlines()) < 25
    for line in lines:
        mean, low, high, lower, higher = map(float, re.findall(r"\d+\.\d\b", line))
        assert lower < low < mean < high < higher
    assert "skill" in result.stderr and "onlinefc-demo.png" in result.stderr
    assert matplotlib.image.imread(tmp_path / "onlinefc-demo.png").std() > 0


def test_compiling_is_announced_once():
    script = """
import numba
from onlinefc.cli.console import announcing_compilation
with announcing_compilation():
    numba.njit(lambda: 1)(), numba.njit(lambda: 2)()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.count("Compiling") == 1 and not result.stdout
