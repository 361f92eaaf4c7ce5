"""Call a command for a view, and record its notices and the equivalent shell command."""

import json
import logging
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from hitcount.errors import log
from hitcount.index import Index
from mwedist.shell import format_for_shell

_captured_notices = ContextVar[list[str] | None]("notices", default=None)


@dataclass(frozen=True)
class CommandResult:
    """A command's table and log messages, with a shell command that reproduces the table."""

    shell_command: str
    table: pd.DataFrame
    notices: list[str]


@dataclass(frozen=True)
class CommandCall:
    """A public function, whose name is also its subcommand, with its arguments."""

    function: Callable[..., pd.DataFrame]
    argument: str | list[str] | None = None  # in the shell command, a list becomes a file
    options: dict[str, Any] = field(default_factory=dict)

    def run(self, index: Index, **hidden_options: Any) -> CommandResult:
        """Call the function on `index`. The shell command omits `hidden_options`."""
        arguments = [] if self.argument is None else [self.argument]
        with _collect_notices() as notices:
            table = self.function(*arguments, index, **self._nonempty_options, **hidden_options)
        return CommandResult(self.format_shell_command(index), table, notices)

    def format_shell_command(self, index: Index) -> str:
        """Return the shell command that makes this call on `index`."""
        argv = ["mwedist", self.function.__name__, "--index", str(index.directory.resolve())]
        for name, values in (self._nonempty_options | {"where": index.conditions}).items():
            for value in values if isinstance(values, list) else [values]:
                argv += _format_option(name, value)
        if isinstance(self.argument, list):
            return _format_list_command(argv, self.argument)
        if self.argument is not None:
            if self.argument.startswith("-"):
                argv.append("--")
            argv.append(self.argument)
        return shlex.join(argv)

    @property
    def _nonempty_options(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.options.items()
            if value not in (None, "", []) and value is not False
        }


def _format_option(name: str, value: object) -> list[str]:
    if value is True:
        return [f"--{name}"]
    return [f"--{name}={value}"] if str(value).startswith("-") else [f"--{name}", str(value)]


def _format_list_command(argv: list[str], phrases: list[str]) -> str:
    """Return a shell command that runs `argv` on `phrases`, stored in a temporary directory."""
    # Unlike a text list, JSON is not searched for a header or a delimiter.
    print_phrases = shlex.join(["printf", "%s", json.dumps(phrases, ensure_ascii=False)])
    path = '"$tmp/phrases.json"'
    steps = [
        "tmp=$(mktemp -d)",
        """trap 'rm -r "$tmp"' EXIT""",
        f"{print_phrases} > {path}",
        f"{shlex.join(argv)} {path}",
    ]
    # The subshell keeps the variable and the trap out of the user's shell.
    return f"({' && '.join(steps)})"


@contextmanager
def _collect_notices() -> Iterator[list[str]]:
    """Redirect the current context's log messages from the terminal to the yielded list."""
    notices: list[str] = []
    token = _captured_notices.set(notices)
    try:
        yield notices
    finally:
        _captured_notices.reset(token)


def _filter_log_record(record: logging.LogRecord) -> bool:
    notices = _captured_notices.get()
    if notices is None:
        return True
    notices.append(format_for_shell(record.msg))
    return False


log.addFilter(_filter_log_record)
