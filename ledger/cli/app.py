"""Assembling the commands, and turning whatever happens into output and an exit code."""

import inspect
import os
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ledger.cli.options import OptionGroup
from ledger.cli.output import terminal
from ledger.cli.output.outcome import Outcome, present, present_failure
from ledger.core.errors import LedgerError
from ledger.core.findings import EXIT_CODES
from ledger.core.version import VERSION

COMMANDS = (
    "collect",
    "import",
    "merge",
    "sync",
    "promote",
    "withdraw",
    "waive",
    "retire",
    "init",
    "check",
    "watch",
    "checklist",
    "export",
    "verify",
    "keygen",
    "list",
    "show",
    "diff",
    "audit",
    "sql",
    "report",
)
"""Each is a module in `commands`."""

WRONG_USAGE = 2
INTERRUPTED = 130

_HELP = """Prove that a release is complete, and that every host serves the bytes that were built.

Exit codes: 0 established, 1 an integrity finding, 2 wrong usage, 3 could not establish."""
_EXAMPLE = "Example: ledger collect dist/ && ledger check demo@1.0 --at https://example.org/files/"


def run(arguments: Sequence[str]) -> int:
    terminal.prepare_streams()
    as_json = "--json" in arguments
    # Describing every command to typer takes longer than some commands do.
    names = [name for name in arguments[:1] if name in COMMANDS]
    try:
        app = _build_app(names or list(COMMANDS))
        # Globs are expanded by the commands, and typer would expand `--include` on Windows too.
        code = app.main(list(arguments), "ledger", standalone_mode=False, windows_expand_args=False)
        return int(code or 0)
    except LedgerError as error:
        present_failure(str(error), error.code, as_json=as_json)
        return EXIT_CODES.get(error.code or "", WRONG_USAGE)
    except (KeyboardInterrupt, typer.Abort):
        return _interrupted(as_json)
    except Exception as error:
        return _unforeseen(error, names, as_json)


def _build_app(names: Sequence[str]) -> TyperGroup:
    app = typer.Typer(
        help=_HELP, epilog=_EXAMPLE, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(invoke_without_command=True)(_top_level)
    for name in names:
        function = import_module(f"ledger.cli.commands.{name}").command
        app.command(name)(_with_groups_spread(name, function))
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    for command in (group, *group.commands.values()):
        for parameter in command.get_params(typer.Context(command)):
            _spare_validation(parameter)
    return group


def _spare_validation(parameter: Any) -> None:
    """Every value here is text or a flag, and typer would load pydantic to find that out.

    That import takes as long as hashing 300 MB.
    """
    process = parameter.process_value

    def process_value(context: typer.Context, value: object) -> object:
        is_needed = (parameter.callback and value) or (parameter.required and not value)
        return process(context, value) if is_needed else value

    parameter.process_value = process_value


def _top_level(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        terminal.write(f"release-ledger {VERSION}\n")
        raise typer.Exit
    if context.invoked_subcommand is None:
        terminal.warn(context.get_help() + "\n")
        raise typer.Exit(WRONG_USAGE)


def _with_groups_spread(name: str, function: Callable[..., Outcome]) -> Callable[..., int]:
    """A parameter that is an `OptionGroup` stands for one option for each of the group's fields."""
    parameters, groups = [], {}
    for parameter in inspect.signature(function).parameters.values():
        kind = parameter.annotation
        if isinstance(kind, type) and issubclass(kind, OptionGroup):
            groups[parameter.name] = kind
        else:
            parameters.append(parameter)
    fields = {key: inspect.signature(kind).parameters for key, kind in groups.items()}
    parameters += [field for each in fields.values() for field in each.values()]

    def command(**values: Any) -> int:
        for key, kind in groups.items():
            values[key] = kind(**{field: values.pop(field) for field in fields[key]})
        as_json = values["common"].json
        try:
            return present(name, function(**values), as_json=as_json)
        except KeyboardInterrupt:  # Caught here, or typer would leave `--json` without its object.
            return _interrupted(as_json)

    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    command.__dict__["__signature__"] = inspect.Signature(keywords)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__doc__ = function.__doc__
    return command


def _interrupted(as_json: bool) -> int:
    present_failure("interrupted. Any finished checks are recorded", None, as_json=as_json)
    return INTERRUPTED


def _unforeseen(error: Exception, names: Sequence[str], as_json: bool) -> int:
    # Typer's usage errors have no public base class, but they all have this method.
    if describe := getattr(error, "format_message", None):
        hint = " ".join(["ledger", *names, "--help"])
        present_failure(f"{describe().rstrip('.')}. See {hint}", None, as_json=as_json)
        return WRONG_USAGE
    if os.environ.get("LEDGER_DEBUG"):
        raise error
    if isinstance(error, OSError):
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        present_failure(cause or type(error).__name__, None, as_json=as_json)
        return WRONG_USAGE
    # Its text may quote a secret, and Python's own exit code would read as an integrity finding.
    message = f"internal error ({type(error).__name__}). Please report it, with LEDGER_DEBUG=1 set"
    present_failure(message, None, as_json=as_json)
    return EXIT_CODES["unchecked"]
