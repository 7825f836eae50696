"""What every public function does with its arguments before it looks at them."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any


def settling_arguments(function: Callable[..., Any]) -> Callable[..., Any]:
    """An iterator is read once, and None for an option stands for its default.

    A generator would be true though empty, and empty when read again. `contents=None` would
    turn the rules about contents off.
    """
    defaults = inspect.unwrap(function).__kwdefaults__ or {}

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        given = {k: defaults.get(k) if v is None else _listed(v) for k, v in keywords.items()}
        return function(*map(_listed, arguments), **given)

    return call


def _listed(value: object) -> object:
    return list(value) if isinstance(value, Iterator) else value
