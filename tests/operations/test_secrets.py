from urllib.parse import unquote, urlsplit

import pytest
from click.testing import CliRunner

from onlinefc import OnlinefcError
from onlinefc.cli import main
from onlinefc.operations.secrets import Secret, expand


@pytest.mark.parametrize(
    "written",
    [
        "postgresql://ann:hunter2@db/energy",
        "postgresql://ann:x@hunter2@db/energy",
        "postgresql://ann:x/?hunter2@db/energy",
        "postgresql://ann:${WORD}@db/energy",
        "postgresql://db/energy?user=ann&password=hunter2",
        "mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3Dhunter2%3B",
        "${URL}",
        "${WORD}",
        "hunter2",
    ],
)
def test_a_password_is_neither_shown_nor_passed_on(monkeypatch, written):
    monkeypatch.setenv("WORD", "hunter2")
    monkeypatch.setenv("URL", "postgresql://ann:hunter2@db/energy")
    secret = Secret(written)
    assert "hunter2" in secret.reveal()
    assert "hunter2" not in f"{secret} {secret!r} {secret.scrub(secret.reveal())}"
    assert secret.scrub('No host "hunter2@db".') == 'No host "***@db".'


def test_any_password_can_come_from_a_variable(monkeypatch):
    monkeypatch.setenv("WORD", "a@b/c:d%20 e?")
    monkeypatch.setenv("HOST", "db:5432")
    secret = Secret("postgresql://ann:${WORD}@${HOST}/energy")
    url = urlsplit(secret.reveal())
    assert (unquote(url.password), url.hostname, url.port) == ("a@b/c:d%20 e?", "db", 5432)
    assert secret.scrub("Not a@b/c:d%20 e?, a word.") == "Not ***, a word."


def test_a_variable_that_is_not_set_is_named(monkeypatch):
    monkeypatch.delenv("FOLDER", raising=False)
    with pytest.raises(OnlinefcError, match="FOLDER is not set"):
        expand("${FOLDER}/a.csv")


@pytest.mark.parametrize("command", ["run", "forecast", "status", "report", "total"])
def test_a_url_in_the_place_of_a_file_is_not_echoed(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, [command, "nosuchkind://ann:hunter2@/energy"])
    assert result.exit_code == 1 and "hunter2" not in result.output
