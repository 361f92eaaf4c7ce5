"""Serve the web interface on the loopback address."""

import ctypes
import errno
import logging
import socket
import sys
import threading
import webbrowser

import pyarrow as pa
import waitress

from hitcount.errors import InputError, Message, Option, log, validate_range
from hitcount.index import Index
from hitcount.readers import PathLike
from mwedist.api.examples import examples
from mwedist.api.index import IndexLike, open_index
from mwedist.api.output import prepare_output_path
from mwedist.api.score import count
from mwedist.web.app import create_app
from mwedist.web.decisions import DecisionStore
from mwedist.web.state import ServerState

_LOOPBACK_ADDRESS = "127.0.0.1"
_DEFAULT_PORT = 8642
_MAX_PORT = 2**16 - 1
_THREAD_COUNT = 32  # so that slow requests do not block fast ones
_M_ARENA_MAX = -8  # a parameter of glibc's mallopt


def explore(
    index: IndexLike,
    *,
    port: int | None = None,
    decisions: PathLike | None = None,
    browser: bool = True,
) -> None:
    """Serve a web page for exploring an index, to this machine only, until interrupted.

    Args:
        index: An `Index`, or the directory of one.
        port: The port to listen on, or 0 for any free one. By default 8642, or any free port if
            that one is unavailable.
        decisions: The CSV or TSV file that stores the rows kept or rejected on the page. By
            default `NAME-decisions.csv`, beside the index directory `NAME`.
        browser: Whether to open the page in the default browser.

    Returns:
        None, once the server has been interrupted. Its URL is printed when it starts.

    Raises:
        InputError: If the index cannot be opened; if `port` is out of range or unavailable; or if
            `decisions` has another suffix, is inside an index, is one of the index's sources, or
            is an existing table without the columns of decisions.
    """
    _configure_allocators()
    index = open_index(index)
    index_directory = index.directory.resolve()
    decisions_path = prepare_output_path(
        decisions or index_directory.with_name(f"{index_directory.name}-decisions.csv"),
        index=index,
        suffixes=(".csv", ".tsv"),
        option=Option("decisions"),
    )
    assert decisions_path
    state = ServerState(index, DecisionStore(decisions_path))
    state.decisions.read()  # rejects an unrelated table before it can be overwritten
    with _open_server_socket(port) as server_socket:
        _warm_up_search(index)
        url = f"http://{_LOOPBACK_ADDRESS}:{server_socket.getsockname()[1]}/"
        log.setLevel(logging.INFO)
        logging.getLogger("waitress").setLevel(logging.ERROR)
        print(f"Exploring {index.directory} at {url} until Ctrl-C.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        app = create_app(state)
        waitress.serve(app, sockets=[server_socket], threads=_THREAD_COUNT, ident="mwedist")


def _configure_allocators() -> None:
    """Share one heap between threads. Per-thread heaps retain freed memory, and only grow."""
    pa.set_memory_pool(pa.system_memory_pool())
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)


def _warm_up_search(index: Index) -> None:
    """Run a query, so that the first request does not wait for the JVM to start."""
    count("a b", index)
    examples("a b", index)


def _open_server_socket(port: int | None) -> socket.socket:
    validate_range("port", port, 0, _MAX_PORT)
    try:
        return socket.create_server((_LOOPBACK_ADDRESS, _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((_LOOPBACK_ADDRESS, 0))
        cause = "in use" if error.errno == errno.EADDRINUSE else "not permitted"
        hint = Message("Choose another ", Option("port"), ".")
        problem = f"port {port} is {cause}."
        raise InputError(problem, parameter="port", value=port, hint=hint) from None
