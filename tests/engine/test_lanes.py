"""Loops that take twelve values at once, against NumPy, at sizes that leave some over."""

import os
import subprocess
import sys

import numpy as np
import pytest

from onlinefc.engine.readings.screening import copy_cells
from onlinefc.engine.scoring import squared_errors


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
