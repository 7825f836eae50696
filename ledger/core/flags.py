"""Errors are written with the command line's flags. The Python API says `release=` in their place.

A flag stands for the argument of the same name, in the signature of the function that was called.
"""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from itertools import chain
from typing import Any, get_origin

from ledger.core.arguments import settling_arguments
from ledger.core.errors import LedgerError

_OTHER_NAMES = {
    "-o": ("output",),
    "--all": ("all_releases",),
    "--digest": ("digests",),
    "--from": ("from_release",),
    "--github": ("ci",),
    "--gitlab": ("ci",),
    "--label": ("labels",),
    "--param": ("parameters",),
    "--sign-command": ("signer", "command"),
    "--var": ("variables",),
}
_METHODS_THAT_RAISE = {"Network": ("__init__",), "CommandSigner": ("__init__", "sign")}

_FLAG = r"(?<![^\s(])(?P<flag>--[a-z][a-z\d-]*|-o)(?=[,.:;)]?(?:\s|$))"
_NEXT_WORD = r" ([^\s,;()]*(?:[^\s,;().:]|\.\.\.))"
_PLACEHOLDER = r"[A-Z][A-Z@/_]*|\.\.\.|\d+"
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`)(?!\w)"""
_REST_OF_COMMAND = rf"(?: (?!(?:or|and) )(?:{_QUOTED}|[^\s,.:;]|[,.:;](?=\S))+)*"

_keeps_flags = ContextVar("keeps_flags", default=False)


@contextmanager
def keeping_flags() -> Iterator[None]:
    """For the command line, which calls the same functions."""
    token = _keeps_flags.set(True)
    try:
        yield
    finally:
        _keeps_flags.reset(token)


def naming_arguments(value: Any, public: Callable[[], Mapping[str, Any]]) -> Any:
    """A public function or class, with errors that name arguments. `public` gives all of them."""

    def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            try:
                return function(*arguments, **keywords)
            except LedgerError as error:
                if not _keeps_flags.get() and re.search(_FLAG, str(error)):
                    error.args = (reworded(str(error), value, public(), arguments, keywords),)
                raise

        return call

    if inspect.isfunction(value):
        function = settling_arguments(guarded(value))
        function.__module__ = "ledger"  # Where pickle will look for it.
        return function
    for name in _METHODS_THAT_RAISE.get(getattr(value, "__name__", ""), ()):
        setattr(value, name, settling_arguments(guarded(getattr(value, name))))
    return value


def reworded(
    message: str,
    called: Callable[..., Any],
    public: Mapping[str, Any],
    arguments: Iterable[object],
    keywords: Mapping[str, object],
) -> str:
    """What the caller passed stays as it is, and so do quotations and `ledger ...` commands."""
    functions = {name: each for name, each in public.items() if inspect.isfunction(each)}
    commands = "|".join(name.partition("_")[0] for name in functions)
    # A message may advise on another function, or on an object that is passed to this one.
    owners = [called, *functions.values(), *(public[name] for name in _METHODS_THAT_RAISE)]
    passed = {each for each in _texts([*arguments, *keywords.values()]) if re.search(_FLAG, each)}
    kept = [
        *(rf"(?<![\w-]){re.escape(each)}(?![\w-])" for each in sorted(passed, key=len)[::-1]),
        _QUOTED,
        rf"\bledger (?:{commands})\b{_REST_OF_COMMAND}",
    ]
    pattern, parts, done = re.compile("|".join([*kept, _FLAG])), [], 0
    while found := pattern.search(message, done):
        text, start, end = found[0], found.start(), found.end()
        if found["flag"] and (meant := _parameter_for(text, owners)):
            owner, parameter = meant
            after = re.compile(_NEXT_WORD).match(message, end)
            value = after and _value(after[1], parameter, keywords.get(parameter.name))
            fixed = _fixed_value(text, parameter)
            end = after.end() if after and value and not fixed else end
            text = f"{parameter.name}={fixed or value or ''}"
            if inspect.isclass(owner) and owner is not called:
                text = f"{owner.__name__}({text}{'' if value else '...'})"
        parts += [message[done:start], text]
        done = end
    return "".join([*parts, message[done:]])


def _texts(value: object) -> Iterator[str]:
    """With the parts of a path, which a message may spell in another way than the caller did."""
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        yield from chain.from_iterable(map(_texts, value))
    else:
        text = str(os.fspath(value) if isinstance(value, os.PathLike) else value)
        yield from (text, *re.split(r"[/\\]", text))


def _parameter_for(flag: str, owners: Iterable[Any]) -> tuple[Any, inspect.Parameter] | None:
    plain = flag.removeprefix("--").removeprefix("no-").replace("-", "_")
    for owner in owners:
        parameters = inspect.signature(owner).parameters
        for name in (plain, *_OTHER_NAMES.get(flag, ())):
            # `--no-x` is the flag of an argument that is True unless it is given.
            if name in parameters and (parameters[name].default is True) == ("--no-" in flag):
                return owner, parameters[name]
    return None


def _fixed_value(flag: str, parameter: inspect.Parameter) -> str | None:
    """Of a flag that is followed by none."""
    if isinstance(parameter.default, bool):
        return str(not parameter.default)
    return repr(flag[2:]) if parameter.name == "ci" else None


def _value(word: str, parameter: inspect.Parameter, passed: object) -> str | None:
    """The word after a flag as Python writes it. None if it is only the sentence going on."""

    def spelt(text: str) -> str:
        return text if re.fullmatch(_PLACEHOLDER, text) else repr(text)

    key, equals, value = word.partition("=")
    if equals and "Mapping" in str(parameter.annotation):
        return f"{{{spelt(key)}: {spelt(value)}}}"
    if get_origin(parameter.annotation) is tuple and "/" in word:
        return f"({word.replace('/', ', ')})"
    if word == passed:
        return repr(word)
    return spelt(word) if re.fullmatch(rf"{_PLACEHOLDER}|.*[\d.].*", word) else None
