"""Values that wait on disk, so that memory holds one at a time and no lock is held meanwhile."""

import os
import pickle
import tempfile
from typing import Generic, Self, TypeVar

from ledger.core.errors import file_errors

Value = TypeVar("Value")


class Spool(Generic[Value]):
    """The file has no name, so nothing is unpickled but what this process put there."""

    def __enter__(self) -> Self:
        with file_errors("create", "a temporary file"):
            self._file = tempfile.TemporaryFile()
        self._offsets: dict[str, int] = {}
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __setitem__(self, key: str, value: Value) -> None:
        if key not in self._offsets:
            with file_errors("write", "a temporary file"):
                self._offsets[key] = self._file.seek(0, os.SEEK_END)
                pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)

    def __getitem__(self, key: str) -> Value:
        self._file.seek(self._offsets[key])
        value: Value = pickle.load(self._file)
        return value
