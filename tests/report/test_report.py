import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from operations.jobs import MODEL, building, long_table, write, write_job

import onlinefc as ofc
from onlinefc.cli import main

HOSTILE = '"><img src=x onerror=alert(1)><script>document.title=1</script> $x^$ 学校'
SECTIONS = [
    "Next forecast",
    "Backtest",
    "Error by horizon and hour",
    "Coverage",
    "What each input contributes",
    "Response to temperature",
    "Lasting changes",
    "Data problems",
    "Model",
]


def text_of(path):
    page = re.sub(r"<style>.*</style>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.fixture(scope="module")
def troubled():
    frame = building(rows=700)
    frame.iloc[200:230, 0] = np.nan
    frame.iloc[300, 0] = -9999
    frame.iloc[400:450, 0] = 41.5
    frame.iloc[500:510, 1] = np.nan
    model = ofc.ForecastModel(HOSTILE, MODEL["inputs"] | {HOSTILE: "weekend"}, 6)
    return model.fit(frame.rename(columns={"load": HOSTILE}))


@pytest.fixture(scope="module")
def fit_page(troubled, tmp_path_factory):
    return ofc.write_report(troubled, tmp_path_factory.mktemp("fit") / "fit.html")


@pytest.fixture(scope="module")
def fleet():
    frames = {name: building(seed=seed) for seed, name in enumerate(["calm", HOSTILE, "flat"])}
    frames[HOSTILE]["load"] += np.random.default_rng(0).normal(0, 8, 400)
    frames["flat"].iloc[-60:, 0] = 40
    frames["new"] = building().iloc[-2:]
    table = long_table(frames)
    fleet = ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter", n_jobs=1)
    for time in table.index.unique()[-27:]:
        fleet.update(table[table.index <= time])
        fleet.predict([80])
    return fleet


@pytest.fixture(scope="module")
def fleet_page(fleet, tmp_path_factory):
    return ofc.write_report(fleet, tmp_path_factory.mktemp("fleet") / "fleet.html", details=2)


def test_the_page_gives_the_fits_own_numbers(troubled, fit_page):
    text = text_of(fit_page)
    assert f"RMSE, over all horizons {troubled.scores['rmse'].mean():#.3g}" in text
    first = troubled.forecaster.predict([80, 95]).iloc[0]
    numbers = " ".join(f"{first[c]:#.3g}" for c in ["mean", "lo-80", "hi-80", "lo-95", "hi-95"])
    assert f"{first.name:%Y-%m-%d %H:%M} {numbers}" in text


def test_data_problems_are_found(fit_page):
    text = text_of(fit_page)
    assert "missing in 30 of 700 rows. The longest gap is 30h, from 2025-10-20 08:00" in text
    assert "Ta is missing in 10 of 700 rows" in text
    assert "The first is -9999" in text
    assert "stays at 41.5 for 50h" in text


def test_the_page_says_what_the_forecasts_had_and_lacked(tmp_path):
    frame = building(rows=300)
    frame.iloc[100:140, 1] = np.nan
    model = ofc.ForecastModel("load", {"weather": "lp(Ta, a1=0.5)", "mu": "one()"}, 6)
    fit = model.fit(ofc.ForecastData(frame, known_ahead=["Ta"]))
    text = text_of(ofc.write_report(fit, tmp_path / "study.html"))
    assert "It took Ta as known ahead" in text
    assert "does without it" in text
    assert "weather lp(Ta, a1=0.5)" in text
    assert re.search(r"(\S+%) of the forecasts were made", text)[1] in fit.summary()


def test_a_fleet_starts_with_its_worst_series(fleet, fleet_page):
    text = text_of(fleet_page)
    places = [
        text.index(f" {name} ", text.index("Problems")) for name in ["new", "flat", HOSTILE, "calm"]
    ]
    assert places == sorted(places)
    assert f"calm {fleet.scores().loc['calm', 'cv_rmse']:.1%}" in text
    assert "too few rows" in text
    assert text.count("Next forecast") == 2


def test_one_series_of_a_fleet(fleet, tmp_path):
    text = text_of(ofc.write_report(fleet, tmp_path / "one.html", series="calm"))
    assert "Forecast of load for calm" in text
    assert "None found" in text
    with pytest.raises(ofc.OnlinefcError, match="Did you mean 'calm'"):
        ofc.write_report(fleet, tmp_path / "one.html", series="clam")


def test_an_ensemble_on_days_with_no_weather(tmp_path):
    data = ofc.ForecastData(building(rows=60, freq="D")[["load"]])
    experts = {"mean": ofc.ForecastModel("load", {"mu": "one()"}, 7), "naive": "persistence(7)"}
    fit = ofc.Ensemble("load", experts, 7).fit(data)
    text = text_of(ofc.write_report(fit, tmp_path / "days.html", title="Days"))
    assert "have inputs, mean has the most weight" in text
    assert "No column has a name that suggests" in text


def test_a_fit_with_nothing_to_score_still_shows_its_forecast(tmp_path):
    fit = ofc.ForecastModel("load", {"mu": "one()"}, [1, 24]).fit(building(rows=20))
    text = text_of(ofc.write_report(fit, tmp_path / "short.html"))
    assert "The forecast of load issued at" in text
    assert "nothing to score" in text


def test_nothing_but_a_page_is_overwritten(troubled, tmp_path):
    store = tmp_path / "forecasts.sqlite"
    store.write_bytes(b"kept")
    for source, path, cause in [
        (troubled, store, "must end in .html"),
        (troubled, tmp_path / "absent" / "a.html", "no folder"),
        (pd.DataFrame(), tmp_path / "a.html", "not of a DataFrame"),
        (tmp_path / "absent.sqlite", tmp_path / "a.html", "no store"),
    ]:
        with pytest.raises(ofc.OnlinefcError, match=cause):
            ofc.write_report(source, path)
    assert store.read_bytes() == b"kept"


def test_the_command_reports_on_files_and_then_on_the_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(building(), tmp_path / "readings.csv")
    write_job(tmp_path)

    def report(*arguments):
        result = CliRunner().invoke(main, ["report", *arguments])
        assert (result.exit_code, result.stdout) == (0, ""), result.stderr
        return text_of(tmp_path / "report.html")

    from_files = report("job.toml")
    assert not (tmp_path / "store.sqlite").exists()
    ofc.run_job("job.toml", at="latest")
    (tmp_path / "readings.csv").unlink()
    assert report("job.toml") == from_files
    result = CliRunner().invoke(main, ["report", "store.sqlite", "--output", "Ta"])
    assert result.exit_code != 0
    assert "give it alone" in result.stderr


# The report allows no script, so a page around it does the looking.
INSPECTOR = """<!doctype html><meta charset="utf-8"><pre></pre>
<iframe src="{name}" width="{width}" height="800" onload="
  const page = this.contentDocument, all = (what) => [...page.querySelectorAll(what)];
  const ink = (image) => {{
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext('2d');
    canvas.drawImage(image, 0, 0);
    const data = canvas.getImageData(0, 0, image.naturalWidth, image.naturalHeight).data;
    return data.filter((value, i) => i % 4 == 0 && Math.abs(value - data[i + 2]) > 20).length;
  }};
  all('details').forEach((part) => part.open = true);
  document.querySelector('pre').textContent = JSON.stringify({{
    title: page.title,
    headings: all('h1, h2, h3').map((heading) => heading.textContent),
    colouredPixels: all('img').map(ink),
    foreign: all('script, [onerror], img:not([src^=data]), link').length,
    links: all('a').map((link) => page.querySelector(link.hash + ' h2').textContent == link.text),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    column: page.querySelector('main').clientWidth,
  }});"></iframe>"""


def seen_in_browser(page, width, folder):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    shutil.copy(page, folder)
    inspector = folder / "inspector.html"
    inspector.write_text(INSPECTOR.format(name=page.name, width=width), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --allow-file-access-from-files"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [
        chromium,
        *flags.split(),
        f"--user-data-dir={folder / 'profile'}",
        inspector.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))


def test_a_fit_in_a_browser(fit_page, tmp_path):
    seen = seen_in_browser(fit_page, 1400, tmp_path)
    assert seen["title"] == f"Forecast of {HOSTILE}"
    assert seen["headings"] == [seen["title"], *SECTIONS]
    assert len(seen["colouredPixels"]) == 7
    assert min(seen["colouredPixels"]) > 1000
    assert (seen["foreign"], seen["overflow"]) == (0, 0)
    assert seen["column"] < 1000  # the style sheet is in force


def test_a_fleet_on_a_narrow_screen(fleet_page, tmp_path):
    seen = seen_in_browser(fleet_page, 375, tmp_path)
    assert seen["headings"] == ["Forecasts of 4 series", "flat", *SECTIONS, HOSTILE, *SECTIONS]
    assert seen["links"] == [True, True]
    assert min(seen["colouredPixels"]) > 1000
    assert (seen["foreign"], seen["overflow"]) == (0, 0)
