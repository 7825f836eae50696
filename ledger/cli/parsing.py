"""Describing a command's function to typer."""

import inspect
from collections.abc import Callable
from typing import Any

from typer.core import TyperCommand


class OptionGroup:
    """A dataclass whose fields are options. A command takes it as one parameter."""


class TextCommand(TyperCommand):
    """A command whose parameters are all text, lists of text or flags, and need no converting.

    Typer converts every value with pydantic, which takes half as long to load as `checklist` takes
    to run. Help, completion and wrong usage are left to typer.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        parsed, extra, _ = self.make_parser(ctx).parse_args(list(args))
        given = {name: value for name, value in parsed.items() if value not in (None, ())}
        is_incomplete = any(each.required and each.name not in given for each in self.params)
        if extra or is_incomplete or "help" in given or ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        for each in self.params:
            value = given.get(each.name, each.default)
            ctx.params[each.name] = list(value) if isinstance(value, tuple) else value
        return []


def with_groups_spread[T](
    function: Callable[..., Any], call: Callable[[dict[str, Any]], T]
) -> Callable[..., T]:
    """A function like `function`, with one option for each field of its `OptionGroup`s.

    It puts the groups together again, and hands `call` the arguments for `function`.
    """
    parameters, groups = [], {}
    for parameter in inspect.signature(function).parameters.values():
        kind = parameter.annotation
        if isinstance(kind, type) and issubclass(kind, OptionGroup):
            groups[parameter.name] = kind
        else:
            parameters.append(parameter)
    fields = {key: inspect.signature(kind).parameters for key, kind in groups.items()}
    parameters += [field for each in fields.values() for field in each.values()]

    def command(**values: Any) -> T:
        for key, kind in groups.items():
            values[key] = kind(**{field: values.pop(field) for field in fields[key]})
        return call(values)

    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    command.__dict__["__signature__"] = inspect.Signature(keywords)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__doc__ = function.__doc__
    return command
