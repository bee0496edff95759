"""Reading files, the simulated building, figures and the report."""

import io
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Case, best_seconds, main, one_yardstick

import onlinefc as ofc
from onlinefc.data.files import read_table

ZONE = "Europe/Berlin"
INPUTS = {
    "Ta": "lp(Ta, a1=0.9)",
    "day": "fs(tday/24, nharmonics=4)",
    "AR": "AR([0])",
    "mu": "one()",
}
FIGURES = "fan_chart forecasts scores error_by_hour coverage coefficients contributions residuals"
SPANS = {"2 weeks": 14, "1 year": 365, "10 years": 3650}


def readings(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    times = pd.date_range("2010-01-01", periods=rows, freq="5min", tz=ZONE, name="t")
    values = {"load": random.gamma(4, 3, rows).round(3), "Ta": random.normal(8, 5, rows).round(1)}
    return pd.DataFrame(values, times)


def against_pandas(folder: Path) -> Iterator[Case]:
    """The target is three times that of pandas, given the right options."""
    table, path = readings(1_000_000), folder / "million.csv"
    iso = {"parse_dates": ["t"], "date_format": "ISO8601"}
    german = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}

    def with_offsets() -> object:
        return pd.to_datetime(pd.read_csv(path)["t"], format="ISO8601", utc=True)

    def from_unix() -> object:
        return pd.to_datetime(pd.read_csv(path)["t"], unit="s")

    local, unix = table.tz_localize(None), table.set_axis(table.index.as_unit("s").astype(int))
    for name, stored, written, tz, peer in [
        ("ISO stamps", table.tz_convert(None), {}, None, partial(pd.read_csv, path, **iso)),
        ("ISO stamps on a local clock", local, {}, ZONE, partial(pd.read_csv, path, **iso)),
        ("changing offsets", table, {}, None, with_offsets),
        ("Unix stamps", unix, {}, None, from_unix),
        ("German", local, german, ZONE, partial(pd.read_csv, path, parse_dates=["t"], **german)),
    ]:
        stored.to_csv(path, **written)
        target = 3 * best_seconds(peer) / one_yardstick()
        yield Case(f"read_csv, 1,000,000 rows, {name}", partial(ofc.read_csv, path, tz=tz), target)


def reading(folder: Path) -> Iterator[Case]:
    path = folder / "readings"
    for rows in (24, 8_760, 87_600):
        table = readings(rows)
        table.to_csv(path)
        yield Case(f"read_csv, {rows:,} rows", partial(ofc.read_csv, path))
        record = read_table(path).record
        yield Case(f"read_table, {rows:,} rows", partial(read_table, path, remembered=record))
        stacked = table.assign(load=table["load"].cumsum().round(3)).melt(ignore_index=False)
        stacked.to_csv(path)
        options = {"stacked": ("variable", "value"), "counters": "load", "step": "1h"}
        yield Case(
            f"read_csv, stacked counter, {rows:,} rows", partial(ofc.read_csv, path, **options)
        )
        table.to_parquet(path)
        yield Case(f"read_csv, Parquet, {rows:,} rows", partial(ofc.read_csv, path))
        table.tz_convert(None).to_excel(book := folder / "book.xlsx")
        job, target = partial(ofc.read_csv, book), 1.5 if rows == 87_600 else None
        yield Case(f"read_csv, xlsx, {rows:,} rows", job, target, memory=False)


def drawing(folder: Path) -> Iterator[Case]:
    model, page = ofc.ForecastModel("heatload", INPUTS, 36), folder / "report.html"
    for span, days in SPANS.items():
        yield Case(f"simulate_building, {span}", partial(ofc.simulate_building, days))
        data = ofc.simulate_building(days)
        fit = model.fit(data)
        for name in [*FIGURES.split(), "temperature_response"]:
            draw = partial(getattr(ofc.plots, name), fit)
            yield Case(
                f"{name}, {span}", lambda draw=draw: draw().savefig(io.BytesIO()), memory=False
            )
        yield Case(
            f"fit and write_report, {span}",
            lambda data=data: ofc.write_report(model.fit(data), page),
            memory=False,
        )
    month = ofc.simulate_building(30).to_frame()[["heatload", "Taobs"]]
    month = month.rename(columns={"Taobs": "Ta"})
    for count in (10, 100):
        fleet = ofc.Fleet(model, n_jobs=1)
        fleet.update(pd.concat(month.assign(unique_id=f"m{i}") for i in range(count)))
        fleet.predict()
        job = partial(ofc.write_report, fleet, page, details=1)
        yield Case(f"write_report, {count} series, one in full", job, memory=False)


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        for part in (against_pandas, reading, drawing):
            yield from part(Path(folder))


if __name__ == "__main__":
    main(cases)
