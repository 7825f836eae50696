"""Walking a JSON document of hundreds of megabytes, with one window of it in memory."""

import codecs
import json
import re
from collections.abc import Callable, Iterator

import msgspec

WINDOW = 2**19
MAX_VALUE = 64 * 2**20
"""Of one value that is read whole, in characters."""

_SPACE = re.compile(r"[ \t\r\n]*")
_BETWEEN_OBJECTS = re.compile(r'\}(?=\s*,\s*"[^"]*"\s*:\s*\{)')
_TAIL = 2**14
_LONGEST_NUMBER = 64
_scan = json.JSONDecoder().raw_decode


class JsonStream:
    """Raises `ValueError` for what is no JSON, or has another shape than was asked for."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")()
        self._text, self._at, self._is_whole = "", 0, False
        self._may_guess = True

    def is_at_object(self) -> bool:
        return self._peek() == "{"

    def keys(self) -> Iterator[str]:
        """Of the object that comes next. The caller reads each one's value before it goes on."""
        for _ in self._members():
            yield self._key()

    def value(self) -> object:
        self._peek()
        while True:
            try:
                value, end = _scan(self._text, self._at)
                # A number may go on in the next window.
                if self._is_whole or end + _LONGEST_NUMBER < len(self._text):
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                if self._is_whole:
                    raise ValueError("it is no JSON, or breaks off") from error
            self._read_more()

    def batches[Shape](self, shape: type[Shape]) -> Iterator[Shape]:
        """The object that comes next, in parts. `shape` is a dict."""
        decoder = msgspec.json.Decoder(shape)
        singles: dict[str, object] = {}
        for _ in self._members():
            if (batch := self._guessed(decoder)) is None:
                key = self._key()
                singles[key] = self.value()
            if singles and (batch is not None or len(singles) >= 1000):
                yield msgspec.convert(singles, shape)
                singles = {}
            if batch is not None:
                yield batch
        yield msgspec.convert(singles, shape)

    def finish(self) -> None:
        if self._peek():
            raise ValueError("it goes on after its end")

    def _guessed[Shape](self, decoder: msgspec.json.Decoder[Shape]) -> Shape | None:
        """Most of the window in one call, which is ten times as fast as member by member.

        The cut is a guess. It was between two members if, and only if, what precedes it decodes.
        """
        if not self._may_guess:
            return None
        self._may_guess = False
        cuts = [*_BETWEEN_OBJECTS.finditer(self._text, max(self._at, len(self._text) - _TAIL))]
        try:
            batch = decoder.decode(f"{{{self._text[self._at : cuts[-1].end()]}}}")
        except IndexError, msgspec.DecodeError:
            return None
        self._at = cuts[-1].end()
        return batch

    def _members(self) -> Iterator[None]:
        """Stops before each member of an object."""
        self._expect("{")
        is_first = True
        while self._peek() != "}":
            if not is_first:
                self._expect(",")
            is_first = False
            yield
        self._at += 1

    def _key(self) -> str:
        if not isinstance(key := self.value(), str):
            raise ValueError("it is no JSON")
        self._expect(":")
        return key

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            raise ValueError(f"it lacks a {mark} where one is due")
        self._at += 1

    def _peek(self) -> str:
        """The next character that is no space; empty at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            assert space
            self._at = space.end()
            if self._at < len(self._text) or self._is_whole:
                return self._text[self._at : self._at + 1]
            self._read_more()

    def _read_more(self) -> None:
        rest = self._text[self._at :]
        if len(rest) > MAX_VALUE:
            raise ValueError(f"it is no JSON, or has a value of over {MAX_VALUE >> 20} MiB")
        data = self._read(max(WINDOW, len(rest)))
        self._is_whole, self._may_guess = not data, True
        self._text, self._at = rest + self._decoder.decode(data, self._is_whole), 0
