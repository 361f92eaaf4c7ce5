import socket

import pytest

import mwedist
from hitcount.errors import InputError
from mwedist.web import server


@pytest.fixture(autouse=True)
def disable_serving(monkeypatch):
    """Fail rather than block if `explore` starts, and keep this process's allocators."""
    monkeypatch.setattr(server, "_configure_allocators", lambda: None)
    monkeypatch.setattr(server, "_warm_up_search", lambda _: pytest.fail("explore started"))


def test_explore_unrelated_decisions_table_raises(index_directory, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("phrase,label\nred tape,1\n")
    with pytest.raises(InputError, match=r"not a table of decisions.*`decisions`"):
        mwedist.explore(index_directory, port=0, decisions=path)


def test_explore_decisions_inside_index_raises(index_directory):
    with pytest.raises(InputError, match="inside the index"):
        mwedist.explore(index_directory, port=0, decisions=index_directory / "a.csv")


def test_explore_invalid_or_occupied_port_raises(index_directory):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        for port in (2**16, occupied_socket.getsockname()[1]):
            with pytest.raises(InputError) as error:
                mwedist.explore(index_directory, port=port)
            assert (error.value.parameter, error.value.value) == ("port", port)
