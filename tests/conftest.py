import os
import socket
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from tagfield.cli import main
from tagfield.db.database import Database

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("TAGFIELD_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """No test sees the developer's key, settings or quota ledger, or reaches another host."""
    for name in list(os.environ):
        if name.startswith(("TAGFIELD_", "FLICKR_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host in ("127.0.0.1", "localhost", "::1"), f"a test tried to reach {host}"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and recorded replies, which belong to others."""
    if not SHARED.is_dir():
        pytest.skip("the real data is absent; set TAGFIELD_SHARED to its folder")
    return SHARED


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """To copy, which is quicker than making another."""
    with Database(tmp_path_factory.mktemp("empty") / "store.db", create=True) as database:
        return database.path


@pytest.fixture
def db(tmp_path, empty_store):
    with Database(empty_store.copy(tmp_path / "store.db")) as database:
        yield database


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process, and check its exit code."""

    def run(*arguments, code=0, **options):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )
        assert result.exit_code == code, result.output
        return result

    return run
