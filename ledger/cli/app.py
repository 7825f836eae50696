"""Assembling the commands, and turning whatever happens into output and an exit code."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from ledger.cli import INTERRUPTED
from ledger.cli.commands import COMMANDS
from ledger.cli.output import terminal
from ledger.cli.parsing import TextCommand, with_groups_spread
from ledger.core.errors import LedgerError
from ledger.core.version import VERSION
lazy from ledger.cli.output.outcome import present, present_failure
lazy from ledger.core.findings import EXIT_CODES
lazy from ledger.core.flags import keeping_flags

WRONG_USAGE = 2
NOT_ESTABLISHED = 3

_HELP = """Prove that a release is complete, and that every host serves the bytes that were built.

Exit codes: 0 all is well, 1 something is wrong, 2 wrong usage, 3 could not be checked."""
_EXAMPLE = "Example: ledger collect dist/ && ledger check demo@1.0 --at https://example.org/files/"


def run(arguments: Sequence[str]) -> int:
    terminal.prepare_streams()
    as_json, words = "--json" in arguments, list(arguments)
    name = words.pop(0) if words and words[0] in COMMANDS else None
    program = f"ledger {name}" if name else "ledger"
    try:
        # Loading every command takes longer than running most of them.
        app = _one_command(name) if name else _group(() if words == ["--version"] else COMMANDS)
        # Globs are expanded by the commands, and typer would expand `--include` on Windows too.
        code = typer.main.get_command(app).main(
            words, program, standalone_mode=False, windows_expand_args=False
        )
        return int(code or 0)
    except LedgerError as error:
        return _fail(str(error), as_json, error.code)
    except KeyboardInterrupt, typer.Abort:
        return _interrupted(name, as_json)
    except Exception as error:
        return _unforeseen(error, program, as_json)


def _one_command(name: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, cls=TextCommand)(_load(name))
    return app


def _group(names: Sequence[str]) -> typer.Typer:
    """For the help, completion, and whatever else names no command."""
    app = typer.Typer(help=_HELP, epilog=_EXAMPLE, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_top_level)
    for name in names:
        command = _load(name)
        summary = (command.__doc__ or "").partition("\n")[0]  # Typer would cut it short.
        app.command(name, cls=TextCommand, short_help=summary)(command)
    return app


def _load(name: str) -> Callable[..., int]:
    function = import_module(f"ledger.cli.commands.{name}").command

    def call(values: dict[str, Any]) -> int:
        as_json = values["common"].json
        try:
            with keeping_flags():
                return present(name, function(**values), as_json=as_json)
        except KeyboardInterrupt:  # Caught here, or typer would leave `--json` without its object.
            return _interrupted(name, as_json)

    return with_groups_spread(function, call)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        terminal.write(f"release-ledger {VERSION}\n")
        raise typer.Exit


def _top_level(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    if context.invoked_subcommand is None:
        terminal.warn(context.get_help() + "\n")
        raise typer.Exit(WRONG_USAGE)


def _fail(message: str, as_json: bool, code: str | None = None) -> int:
    present_failure(message, code, as_json=as_json)
    return EXIT_CODES.get(code or "", WRONG_USAGE)


def _interrupted(command: str | None, as_json: bool) -> int:
    kept = ". Any finished checks are recorded" if command == "check" else ""
    _fail(f"interrupted{kept}", as_json)
    return INTERRUPTED


def _unforeseen(error: Exception, program: str, as_json: bool) -> int:
    if isinstance(error, typer.TyperException):
        return _fail(f"{error.format_message().rstrip('.')}. See {program} --help", as_json)
    if os.environ.get("LEDGER_DEBUG"):
        raise error
    if isinstance(error, OSError):
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        return _fail(cause or type(error).__name__, as_json)
    # Its text may quote a secret, and Python's own exit code would read as an integrity finding.
    kind = type(error).__name__
    _fail(f"internal error ({kind}). Please report it, with LEDGER_DEBUG=1 set", as_json)
    return NOT_ESTABLISHED
