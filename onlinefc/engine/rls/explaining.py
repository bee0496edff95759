"""The coefficients and the terms behind one forecast."""

from onlinefc.arrays import Floats
from onlinefc.engine.jit import aside
from onlinefc.engine.lanes import SPACING as S
from onlinefc.engine.rls.factors import LEFT, STEP, USED, column_of, held


@aside
def explain(
    factor: Floats,
    reduced: Floats,
    scratch: Floats,
    needed: int,
    fell_back: bool,
    lane: int,
    out: Floats,
) -> None:
    """Fill (2, regressors). A term is a coefficient times the input as the guards let it pass."""
    p = out.shape[1]
    for part in range(2):
        is_reduced = part == 1 and fell_back
        u = reduced if is_reduced else factor
        for j in range(p - 1, -1, -1):
            total = u[column_of(p, p) + j * S + lane]
            for k in range(j + 1, p):
                total -= u[column_of(p, k) + j * S + lane] * out[part, k]
            used = scratch[held(j, USED) + lane] > 0 if is_reduced else j < needed
            out[part, j] = total if used else 0.0
    u, steps = (reduced, LEFT) if fell_back else (factor, STEP)
    for k in range(p):
        x = scratch[held(k, steps) + lane]
        for j in range(k):
            x += scratch[held(j, steps) + lane] * u[column_of(p, k) + j * S + lane]
        out[1, k] *= x
