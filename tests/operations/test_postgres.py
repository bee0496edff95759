"""What only a store on a server can do, or suffer."""

import socket

import pytest
from click.testing import CliRunner
from operations import stores
from operations.jobs import LEVEL, MODEL, assert_same, building, one_fit, write, write_job
from operations.stores import sql, store_in

import onlinefc as ofc
from onlinefc.cli import main


@pytest.mark.parametrize("password", ["${STORE_PASSWORD}", "hunter2", "hun@ter2/x", "hunter2%zz"])
def test_a_server_that_is_down_is_named_without_its_password(tmp_path, monkeypatch, password):
    monkeypatch.setenv("STORE_PASSWORD", "hun@ter2/x")
    write(building(), tmp_path / "readings.csv")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://ann:{password}@127.0.0.1:{closed.getsockname()[1]}/energy"
        job = str(write_job(tmp_path, store=url))
        for line in (["run", job], ["status", job], ["status", url], ["report", job]):
            result = CliRunner().invoke(main, line, catch_exceptions=False)
            assert result.exit_code == 1 and "postgresql://ann:***@127.0.0.1" in result.stderr
            assert "ter2" not in result.output


def test_other_urls_are_refused():
    with pytest.raises(ofc.OnlinefcError, match=r"postgresql://, not mysql://ann:\*\*\*@"):
        ofc.Fleet(store="mysql://ann:hunter2@127.0.0.1/energy")


if stores.SERVER:
    on_the_server = pytest.mark.parametrize("each_store", ["postgres"], indirect=True)

    @on_the_server
    def test_a_fleet_outlives_its_connection(tmp_path, each_store):
        frame, url = building(), f"{store_in(tmp_path)}&application_name={tmp_path.name}"
        with ofc.Fleet(ofc.ForecastModel(**MODEL), series="meter", store=url) as fleet:
            fleet.update(frame.assign(meter="a"))
            ended = sql(
                tmp_path,
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                f"WHERE application_name = '{tmp_path.name}'",
            )
            assert ended == [(True,)]
            assert_same(fleet.predict(LEVEL), one_fit(frame), "a")

    @on_the_server
    def test_tables_of_others_and_of_a_newer_release_are_left_alone(tmp_path, each_store):
        url = store_in(tmp_path)
        with pytest.raises(ofc.OnlinefcError, match="no store"):
            ofc.open_store(url)
        sql(tmp_path, "CREATE TABLE series (mine INTEGER)")
        with pytest.raises(ofc.OnlinefcError, match="has a table 'series'"):
            ofc.Fleet(store=url)
        sql(tmp_path, "DROP TABLE series")
        ofc.Fleet(store=url).close()
        sql(tmp_path, "UPDATE onlinefc SET version = 3")
        with pytest.raises(ofc.OnlinefcError, match="Upgrade"):
            ofc.Fleet(store=url)

    @on_the_server
    def test_the_commands_read_it(tmp_path, each_store, monkeypatch):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("STORE_URL", store_in(tmp_path))
        write(building(), tmp_path / "readings.csv")
        write_job(tmp_path, store="${STORE_URL}")
        for line in (
            "run job.toml --at latest",
            "forecast job.toml --at latest",
            f"status {store_in(tmp_path)} --at latest",
            f"report {store_in(tmp_path)}",
        ):
            result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
            assert result.exit_code == 0, result.output
        assert not list(tmp_path.glob("*.sqlite"))
