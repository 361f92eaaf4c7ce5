"""The entry point. It reports every failure that a user can cause in one line."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from concurrent.futures import BrokenExecutor

from hitcount.errors import InputError, Message, Option, log
from hitcount.parallel import set_high_gc_threshold
from mwedist.cli.commands import app
from mwedist.cli.display import sanitize_text
from mwedist.shell import format_for_shell

# Options that errors suggest and that `run` lacks, since it reads them from its config.
_CONFIG_OPTIONS = {"column", "encoding", "sheet", "skip_broken", "split", "text_field"}


class _DeduplicatingHandler(logging.Handler):
    """Prints each distinct log message once, on standard error."""

    def __init__(self) -> None:
        super().__init__()
        self._printed_messages: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = sanitize_text(format_for_shell(record.msg))
        if message not in self._printed_messages:
            self._printed_messages.add(message)
            print(message, file=sys.stderr)


def main() -> None:
    """Run the command in `sys.argv`."""
    set_high_gc_threshold()
    atexit.register(gc.freeze)  # skips the full garbage collection at exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the encoding may lack a character
    log.addHandler(_DeduplicatingHandler())
    log.setLevel(logging.INFO)
    warnings.filterwarnings("ignore", module="joblib")  # about tasks that an error canceled
    try:
        app(prog_name="mwedist")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError, MemoryError, BrokenExecutor) as error:
        sys.exit(f"error: {sanitize_text(_format_error(error))}")


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError | BrokenExecutor):
        return "a worker ran out of memory or was killed. Run this again, with fewer --jobs."
    if isinstance(error, OSError) and error.errno:
        location = f"{error.filename}: " if error.filename else ""
        return f"{location}{os.strerror(error.errno)}. Nothing that was finished is lost."
    if not isinstance(error, InputError):
        return str(error)
    text = format_for_shell(error.message)
    if sys.argv[1:2] == ["run"] and _has_config_option(error.message):
        return f"{text} In a config, each option is a key."
    return text


def _has_config_option(message: Message) -> bool:
    return any(isinstance(part, Option) and part.name in _CONFIG_OPTIONS for part in message.parts)
