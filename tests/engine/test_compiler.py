"""The engine's compiler gives what Python does."""

import gc
import itertools
import sys

import numba
import numpy as np
import pytest

from onlinefc.engine.compiler.pipeline import LoopCompiler
from onlinefc.engine.jit import aside, inlined

compiled = numba.njit(pipeline_class=LoopCompiler, error_model="numpy")


@inlined
def twice(x):
    return 2 * x


@aside
def swap(table, i, j):
    table[i, -1], table[j, 0] = table[j, 0], twice(table[i, -1])


def choices(a, b):
    return min(a, b), max(a, b), max(b, 1, a), int(2.9 * (a > 0)), int(a < b), a**2, b**3


def indexing(table, i):
    swap(table, i, twice(i))
    table[-2][i] += table[np.uint64(1), 2]
    table[1:, 0] = 7
    return table[0, -1] + table[(1, 1)[i], i]


def making(table, count):
    kept = table[0]
    for _ in range(count):
        kept = np.ones(3) + kept
    return kept


def test_min_max_int_and_powers():
    loop = compiled(choices)
    for a, b in [(1.5, -2.0), (np.nan, 3.0), (3.0, np.nan), (-np.inf, 0.0)]:
        np.testing.assert_equal(loop(a, b), choices(a, b))


@pytest.mark.parametrize("order", "CF")
def test_indices_count_from_either_end(order):
    loop = compiled(indexing)
    for i in (1, -1):
        ours, pythons = (np.arange(12.0).reshape(4, 3).copy(order) for _ in range(2))
        assert loop(ours, i) == indexing(pythons, i)
        np.testing.assert_equal(ours, pythons)


def test_ranges():
    def counting(start, stop, step):
        total, numbers = 0, range(start, stop, step)
        for i in numbers:
            for place, j in enumerate(numbers):
                total = (3 * total + i * place + j) % 1009
        return total

    loop = compiled(counting)
    for ends in itertools.product([-3, 0, 5], [-4, 0, 5], [-2, -1, 1, 3]):
        assert loop(*ends) == counting(*ends)


def test_arrays_that_are_made_or_returned_are_counted():
    table, loop = np.zeros((2, 3)), compiled(making)
    before = sys.getrefcount(table)
    assert loop(table, 2).tolist() == [2, 2, 2]
    view = loop(table, 0)
    assert np.shares_memory(view, table)
    del view
    assert sys.getrefcount(table) == before


def test_empty_arrays_have_their_shape_and_start_a_cache_line():
    def empties(n):
        return np.empty(n), np.empty((2, n, 3), np.int32), np.empty(0, np.bool_)

    for ours, numpys in zip(compiled(empties)(5), empties(5), strict=True):
        assert (ours.shape, ours.dtype, ours.flags.c_contiguous) == (
            numpys.shape,
            numpys.dtype,
            True,
        )
        assert not ours.size or ours.ctypes.data % 64 == 0


def test_a_failure_names_its_line_and_leaves_the_collector_on():
    with pytest.raises(numba.TypingError, match=r"swap|twice"):
        compiled(indexing)(np.zeros(3), 1)
    assert gc.isenabled()
