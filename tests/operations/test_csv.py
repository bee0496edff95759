import io

import numpy as np
import pandas as pd

from onlinefc.operations import output


def test_a_table_is_read_back_as_it_was(monkeypatch):
    monkeypatch.setattr(output, "_ROWS_AT_ONCE", 2)
    table = pd.DataFrame(
        {
            "a, b": ['say "null"', "two\nlines", "æ,ø", None, "x"],
            "mean": [0.1 + 0.2, 1e-300, -1e22, np.nan, 5.0],
            "end": [np.inf, 1.5, -np.inf, np.nan, 2 / 3],
            "horizon": range(5),
            "degraded": [True, False, True, True, False],
        }
    )
    read = pd.read_csv(io.BytesIO(output.as_csv(table)))
    pd.testing.assert_frame_equal(read, table, rtol=1e-15, atol=0)
