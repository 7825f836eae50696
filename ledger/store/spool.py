"""Values that wait on disk, so that memory holds one at a time and no lock is held meanwhile."""

import pickle
from typing import Self

from ledger.core.packed import Pieces


class Spool[Value]:
    """The file has no name, so nothing is unpickled but what this process put there."""

    def __enter__(self) -> Self:
        self._pieces = Pieces()
        self._numbers: dict[str, int] = {}
        return self

    def __exit__(self, *exception: object) -> None:
        self._pieces.close()

    def __setitem__(self, key: str, value: Value) -> None:
        """Keys are digests, so a key that comes again has the same value."""
        if key not in self._numbers:
            self._pieces.append(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
            self._numbers[key] = len(self._pieces) - 1

    def __getitem__(self, key: str) -> Value:
        value: Value = pickle.loads(self._pieces[self._numbers[key]])
        return value
