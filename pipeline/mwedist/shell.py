"""Render messages in the terms of the command line, for the terminal and the page."""

from hitcount.errors import Command, Message, MessagePart, Option

# `extend=False` has a flag of its own; any other False is spelled --no-NAME.
_SPECIAL_FLAGS = {Option("extend", False): "--replace"}


def format_for_shell(message: object) -> str:
    """Return `message` with its options as flags and its functions as subcommands."""
    if not isinstance(message, Message):
        return str(message)
    return "".join(map(_format_part, message.parts))


def _format_part(part: MessagePart) -> str:
    if isinstance(part, Command):
        return f"mwedist {part.name}"
    if not isinstance(part, Option):
        return part
    if part in _SPECIAL_FLAGS:
        return _SPECIAL_FLAGS[part]
    return part.to_flag()
