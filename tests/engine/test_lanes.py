"""Loops that take twelve values at once, against NumPy, at sizes that leave some over."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from onlinefc.engine import lanes
from onlinefc.engine.compiler.pipeline import LoopCompiler
from onlinefc.engine.readings.screening import copy_cells
from onlinefc.engine.scoring import squared_errors


@lanes.lanewise
def bounded(table, row, x, limit) -> tuple[lanes.Lanes, lanes.Lanes]:
    old = lanes.load(table, row * lanes.WIDTH)
    lanes.store(table, (row + 1) * lanes.WIDTH, 1.0 / lanes.root(lanes.magnitude(old)))
    return lanes.smaller(2.0 - old * x, limit), lanes.if_number(old, x / 4.0, 7.0)


def test_a_lanewise_function_works_on_each_lane():
    @numba.njit(pipeline_class=LoopCompiler)
    def loop(table, singles, places):
        first, second = bounded(table, 1, lanes.gather(singles, 2, places, 0), 2.5)
        lanes.store(table, 0, first)
        lanes.scatter(singles, 2, places, 0, second)
        return lanes.any_nan(lanes.load(table, lanes.WIDTH)), lanes.any_reach(first, 3.0)

    rng = np.random.default_rng(0)
    for gap in range(lanes.WIDTH + 1):
        table, singles = rng.normal(size=(3, lanes.WIDTH)), rng.normal(size=14).astype(np.float32)
        table[1, gap : gap + 1], places = np.nan, rng.permutation(lanes.WIDTH)
        old, x = table[1].copy(), singles[2 + places]
        assert loop(table, singles, places) == (gap < lanes.WIDTH, False)
        np.testing.assert_allclose(table, [np.fmin(2 - old * x, 2.5), old, np.abs(old) ** -0.5])
        np.testing.assert_equal(singles[2 + places], np.where(np.isnan(old), 7, x / 4))


@pytest.mark.parametrize("width", [1, 12, 29])
@pytest.mark.parametrize("start", [-15, 0, 7, 70])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_cells_are_copied_with_their_extremes(width, start, missing):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((30, 60)) < missing, np.nan, rng.normal(size=(30, 60)))
    columns, out, extremes = rng.permutation(30)[:width], np.empty((40, width)), np.empty((2, 45))
    cells = np.pad(table[columns], [(0, 0), (60, 60)], constant_values=np.nan)[:, 60 + start :][
        :, :45
    ]
    assert copy_cells(table, columns, start, out, extremes) == np.isnan(cells).any()
    np.testing.assert_equal(out, cells.T[:40])
    np.testing.assert_equal(extremes[0], np.fmin.reduce(cells, initial=np.inf))
    np.testing.assert_equal(extremes[1], np.fmax.reduce(cells, initial=-np.inf))


@pytest.mark.parametrize("horizons", [np.arange(2, 31), np.arange(1, 30, 2)])
def test_squared_errors(horizons):
    rng = np.random.default_rng(0)
    mean, readings = rng.normal(size=(50, len(horizons))), rng.normal(size=80)
    mean[mean > 1], readings[::7] = np.nan, np.nan
    errors = readings[np.arange(50)[:, None] + horizons] - mean
    counts, squares = squared_errors(mean, readings, horizons)
    np.testing.assert_equal(counts, np.isfinite(errors).sum(axis=0))
    np.testing.assert_allclose(squares, np.nansum(errors**2, axis=0), rtol=1e-13)


def test_so_they_do_on_a_processor_with_narrow_vectors(tmp_path):
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", __file__, "-k", "not narrow"]
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
