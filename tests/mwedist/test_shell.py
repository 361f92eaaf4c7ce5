"""How messages read on the command line."""

import ast
from pathlib import Path

import pytest
import typer.main

import hitcount
import mwedist
from hitcount.errors import Command, Message, Option
from mwedist.cli.commands import app
from mwedist.shell import format_for_shell


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (Option("text_field"), "--text-field"),
        (Option("skip_broken", True), "--skip-broken"),
        (Option("literal", False), "--no-literal"),
        (Option("extend", False), "--replace"),
        (Option("exclude", "a b.txt"), "--exclude 'a b.txt'"),
        (Command("parse"), "mwedist parse"),
    ],
)
def test_format_for_shell_renders_part_as_it_is_typed(part, expected):
    assert format_for_shell(Message("Use ", part, ".")) == f"Use {expected}."


def test_missing_file_named_like_option_keeps_its_name(working_directory):
    with pytest.raises(mwedist.InputError) as raised:
        mwedist.evaluate(Path("--top mwedist index"))
    assert str(raised.value).startswith("--top mwedist index")
    assert format_for_shell(raised.value.message) == str(raised.value)


def test_every_option_in_a_message_is_a_flag_of_some_command():
    commands = typer.main.get_command(app).commands.values()
    parameters = [parameter for command in commands for parameter in command.params]
    flags = {flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts}
    paths = [
        path for package in (hitcount, mwedist) for path in Path(*package.__path__).rglob("*.py")
    ]
    names = {
        node.args[0].value
        for path in paths
        # In cli, Option is Typer's; pipelines has no command line.
        if path.parent.name not in ("cli", "pipelines")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("Option", "suggest_option", "validate_range")
        and isinstance(node.args[0], ast.Constant)
    }
    assert len(names) > 30
    assert {Option(name).to_flag() for name in names} - flags == set()
