"""Errors that the user can fix, and messages that each interface renders in its own terms."""

import logging
import reprlib
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePath

log = logging.getLogger("mwedist")


@dataclass(frozen=True)
class Option:
    """A parameter that a message names, optionally with a value to pass to it."""

    name: str
    value: str | bool | None = None

    def __str__(self) -> str:
        if self.value is None:
            return f"`{self.name}`"
        literal = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return f"{self.name}={literal}"

    def to_flag(self) -> str:
        """Return the option as a command-line flag, with its value if that is a string."""
        flag_name = self.name.replace("_", "-")
        if self.value is False:
            return f"--no-{flag_name}"
        if isinstance(self.value, str):
            return f"--{flag_name} {shlex.quote(self.value)}"
        return f"--{flag_name}"


@dataclass(frozen=True)
class Command:
    """A public function that a message names."""

    name: str

    def __str__(self) -> str:
        return f"mwedist.{self.name}"


type MessagePart = str | Option | Command


class Message:
    """Text that names options or commands. `str` renders it for a Python caller.

    The parts stay separate, so another interface can render them without parsing any text.
    """

    def __init__(self, *parts: "MessagePart | Message") -> None:
        self.parts: list[MessagePart] = []
        for part in parts:
            self.parts += part.parts if isinstance(part, Message) else [part]

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def __repr__(self) -> str:
        return repr(str(self))


type MessageLike = str | Message


class InputError(Exception):
    """Invalid input. Its one-line message names the input, the cause and the remedy.

    Attributes:
        problem: What is wrong, as a sentence.
        parameter: The Python name of the argument at fault, if there is one.
        value: The offending value, if there is one. It must be picklable, to leave a worker.
        hint: How to fix it, as a sentence, if that is known.
    """

    def __init__(
        self,
        problem: MessageLike,
        *,
        parameter: str | None = None,
        value: object = None,
        hint: MessageLike | None = None,
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.parameter = parameter
        self.value = value
        self.hint = hint

    @property
    def message(self) -> Message:
        """The problem, followed by the hint."""
        return Message(self.problem, " ", self.hint) if self.hint else Message(self.problem)

    def __str__(self) -> str:
        return str(self.message)

    def __reduce__(self) -> tuple[object, ...]:
        # An error must be able to leave a worker process, even if `value` is a generator.
        is_plain = isinstance(self.value, str | int | float | PurePath | None)
        value = self.value if is_plain else reprlib.repr(self.value)
        return type(self), self.args, self.__dict__ | {"value": value}


class InputTypeError(InputError, TypeError):
    """A Python argument whose type could only be interpreted by guessing."""


class InputEncodingError(InputError):
    """A file that is not valid text in the encoding that it was read with."""


class MalformedRecordError(Exception):
    """An unreadable record. The caller that knows its file converts it to an `InputError`.

    `cause` is a clause with no final period, and `hint` is a sentence. `shell_command` repairs the
    file; it ends any message, so that it can be pasted. `is_encoding_error` is set for bytes that
    do not decode.
    """

    def __init__(
        self,
        cause: MessageLike,
        line: int = 0,
        *,
        hint: MessageLike | None = None,
        shell_command: str | None = None,
        is_encoding_error: bool = False,
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.hint = hint
        self.shell_command = shell_command
        self.is_encoding_error = is_encoding_error


@contextmanager
def report_record_errors(file: object) -> Iterator[None]:
    """Convert a `MalformedRecordError` to an `InputError` that names `file` and the line."""
    try:
        yield
    except MalformedRecordError as error:
        problem = Message(f"{file}, line {error.line}: ", error.cause, ".")
        # An archive member refers to its open archive, so it cannot be pickled.
        value = file if isinstance(file, PathLike) else str(file)
        raise InputError(problem, value=value, hint=error.hint) from None


def join_sentences(*sentences: MessageLike | None) -> Message:
    """Return the non-empty `sentences` as one message, separated by spaces."""
    parts = [part for sentence in sentences if sentence for part in (" ", sentence)]
    return Message(*parts[1:])


def suggest_option(parameter: str) -> Message:
    """Return the hint for an ambiguity or a missing name that `parameter` resolves."""
    return Message("Choose one with ", Option(parameter), ".")


def build_missing_extra_error(
    requirement: MessageLike, extra: str, parameter: str | None = None
) -> InputError:
    """Return the error for a feature whose `requirement` is in the uninstalled `extra`."""
    hint = f'Install the "{extra}" extra of mwedist; in a clone: make extras'
    return InputError(Message(requirement, "."), parameter=parameter, hint=hint)


def require_path(name: str | PathLike[str], parameter: str | None = None) -> Path:
    """Return `name` with `~` expanded, or raise `InputError` if it does not exist."""
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file.", parameter=parameter, value=name)
    return path


def validate_range(
    parameter: str, value: float | None, minimum: float, maximum: float | None = None
) -> None:
    """Raise `InputError` unless `value` is None or within the inclusive bounds."""
    if value is None or (value >= minimum and (maximum is None or value <= maximum)):
        return
    bounds = f"at least {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    problem = Message(Option(parameter), f" must be {bounds}, got {value}.")
    raise InputError(problem, parameter=parameter, value=value)
