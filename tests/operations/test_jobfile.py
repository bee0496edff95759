import pytest
from operations.jobs import MODEL, assert_same, building, one_fit, write, write_job

import onlinefc as ofc
from onlinefc.operations.config.job_file import read_job


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"levels": [80]}, "Unknown key 'levels'. Did you mean 'level'"),
        ({"timezone": "UTC"}, "Did you mean 'tz'"),
        ({"output": "load"}, "put it under"),
        ({"model": MODEL | {"tz": "UTC"}}, "move it above"),
        ({"model": MODEL | {"forgeting": 0.9}}, "Did you mean 'forgetting'"),
        ({"model": {"output": "load", "horizon": 3}}, "Did you mean 'horizons'"),
        ({"model": {"horizons": 3}}, "column to forecast"),
        ({"model": "absent.toml"}, "Cannot open"),
        ({"model": None}, "needs the key 'model'"),
        ({"data": None}, "needs the key 'data'"),
        ({"data": 3}, "data is a path"),
        ({"data": [{"path": "a.csv", "dayfrist": True}]}, "Did you mean 'dayfirst'"),
        ({"data": [{"path": "a.csv", "store": "b"}]}, "key of the whole job"),
        ({"data": [{"tz": "UTC"}]}, "needs a path"),
        ({"own": {"a": {"contry": "DK"}}}, "Did you mean 'country'"),
        ({"tz": "Europe/Copenhagn"}, "Did you mean 'Europe/Copenhagen'"),
        ({"tz": "copenhagen"}, "Did you mean 'Europe/Copenhagen'"),
        ({"tz": "America/New York"}, "Did you mean 'America/New_York'"),
        ({"tz": "CEST"}, "'CEST'. Give tz"),
        ({"tz": "America/Seattle"}, "Seattle'. Give tz"),
        ({"tz": "GMT+1"}, r"'GMT\+1'. For that offset all year, write 'UTC\+1'"),
        ({"level": [0.8]}, "percentage"),
        ({"dayfirst": "yes"}, "true or false"),
        ({"keep": "6m"}, "at least a day"),
        ({"keep": 90}, "duration"),
        ({"keep": "3 months"}, "not a duration"),
        ({"delay": "48h"}, "delay is a table"),
        ({"stamped": "middle"}, "'end' or 'start'"),
        ({"plugins": ["no_such_plugin"]}, "Cannot import"),
        ({"store": ""}, "path of a file"),
        ({"store": "a\0"}, "NUL"),
        ({"out": "no/forecast.csv"}, "folder that exists"),
        ({"out": "readings.csv"}, "one of the job's own files"),
        ({"out": "store.sqlite"}, "one of the job's own files"),
        ({"out": "job.toml"}, "one of the job's own files"),
        ({"data": "${NO_SUCH_FOLDER}/a.csv"}, "NO_SUCH_FOLDER is not set"),
        ({"data": "postgresql://ann:hunter2@db/a"}, r"ann:\*\*\*@db"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, keys, message):
    with pytest.raises(ofc.OnlinefcError, match=message):
        ofc.run_job(write_job(tmp_path, **keys))
    assert [path.name for path in tmp_path.iterdir()] == ["job.toml"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('data = "C:\\Users\\a.csv"', "single quotes"),
        ("tz = “UTC”", "plain"),
        ("tz = UTC", "quotes"),
    ],
)
def test_text_that_is_not_toml(tmp_path, line, message):
    (tmp_path / "job.toml").write_text(f"# Mine\n{line}\n", encoding="utf-8")
    with pytest.raises(ofc.OnlinefcError, match=f"line 2.*{message}"):
        read_job(tmp_path / "job.toml")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_as_editors_save_it(tmp_path, encoding, newline):
    write(building(), tmp_path / "måler [1].csv")
    (tmp_path / "model.toml").write_text(
        ofc.ForecastModel(**MODEL).to_toml(), encoding, None, newline
    )
    job = write_job(tmp_path, data="måler [1].csv", model="model.toml", store=None)
    job.write_text(job.read_text("utf-8"), encoding, None, newline)
    assert_same(ofc.run_job(job, "latest").forecasts, one_fit(building()))
    assert (tmp_path / "job.sqlite").exists()


def test_the_same_model_in_other_words_is_not_fitted_again(tmp_path, caplog):
    write(building(), tmp_path / "readings.csv")
    ofc.run_job(write_job(tmp_path, delay={"load": "24h"}), "latest")
    model = MODEL | {"horizons": [1, 2, 3, 4, 5, 6], "format": 1}
    job = write_job(tmp_path, model=model, level=50, delay={"load": "1d"}, data="*.csv")
    assert "lo-50" in ofc.run_job(job, "latest").forecasts
    assert not caplog.text
