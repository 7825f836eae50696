"""What every public function does with its arguments before it looks at them."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import wraps
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from ledger.core.errors import LedgerError

_NUMBERS = {bool: (int,), float: (int, float)}
_WORDS = {
    str: "text",
    bytes: "bytes",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    os.PathLike: "a path",
    Callable: "a function",
    NoneType: "None",
}


def settling_arguments(function: Callable[..., Any]) -> Callable[..., Any]:
    """An iterator is read once, None for an option stands for its default, and types are checked.

    A generator would be true though empty, and empty when read again. `contents=None` would
    turn the rules about contents off, and `offline="no"` would mean yes.
    """

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        signature = inspect.signature(function)
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError:
            return function(*arguments, **keywords)  # Python's own error names the function.
        for name, value in bound.arguments.items():
            bound.arguments[name] = _settled(signature.parameters[name], value)
        return function(*bound.args, **bound.kwargs)

    return call


def _settled(parameter: inspect.Parameter, value: object) -> object:
    kind = parameter.annotation
    if value is None and parameter.default is not parameter.empty:
        return parameter.default
    takes = {get_origin(each) for each in get_args(kind)}
    if Iterable in takes and isinstance(value, Iterable) and not isinstance(value, Collection):
        value = list(value)
    if os.PathLike in takes and isinstance(value, str) and "-----BEGIN " in value:
        # An error about that path would quote a private key.
        what = parameter.name.replace("_", " ")
        raise LedgerError(f"the {what} is a file's content. Save it, and give the file's path")
    if kind is parameter.empty or _fits(value, kind):
        return value
    # The value is not quoted: it may be a password.
    raise LedgerError(f"{parameter.name}= must be {_in_words(kind)}, not {_type_of(value)}")


def _fits(value: Any, kind: Any) -> bool:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in inner)
    if origin is Literal:
        return isinstance(value, str)  # The function names the choices.
    if origin is tuple:
        is_as_long = isinstance(value, tuple | list) and len(value) == len(inner)
        return is_as_long and all(map(_fits, value, inner, strict=True))
    if getattr(origin, "_is_protocol", False):
        return all(hasattr(value, name) for name in vars(origin) if not name.startswith("_"))
    if isinstance(value, bool) and origin is not bool:
        return False
    if not isinstance(value, _NUMBERS.get(origin, origin)):
        return False
    if origin is Mapping:
        return all(_fits(pair, tuple[inner]) for pair in value.items())  # type: ignore[valid-type]
    if inner and issubclass(origin, Iterable):
        return all(_fits(each, inner[0]) for each in value) and not isinstance(value, bytes)
    return True


def _in_words(kind: Any) -> str:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(_in_words(each) for each in inner if each is not NoneType)
    if origin is Literal:
        return " or ".join(map(repr, inner))
    if origin in _WORDS:
        return _WORDS[origin]
    if origin is tuple:
        return "a pair of whole numbers"
    if origin is Mapping:
        return f"a dict from text to {_in_words(inner[1])}"
    return "a list of such" if inner else f"of the type {origin.__name__}"


def _type_of(value: object) -> str:
    if isinstance(value, Mapping):
        return f"a dict from {_types_in(value)} to {_types_in(value.values())}"
    if isinstance(value, list | tuple | set):
        return f"a {type(value).__name__} of {_types_in(value)}"
    return type(value).__name__ if value is not None else "None"


def _types_in(values: Iterable[object]) -> str:
    return " and ".join(sorted({type(each).__name__ for each in values})) or "nothing"
