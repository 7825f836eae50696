"""A prefix of an S3 bucket as a home."""

from collections.abc import Iterable, Iterator, Sequence

from ledger.core.errors import NotThereError, UnreachableError
from ledger.homes import layout
from ledger.homes.protocol import HomeFile, Upload
from ledger.transfer.buckets import Bucket, split_address
from ledger.transfer.client import Http
from ledger.transfer.parallel import in_parallel

CONNECTIONS = 16
READ_AHEAD = 32 * 2**20
"""Bytes that may wait in memory for their turn."""
_ROOM_TO_GROW = 2**20
"""A damaged file may be mended between the listing and the download."""


class S3Home:
    def __init__(self, address: str, http: Http) -> None:
        """`address` is `BUCKET/PREFIX/`."""
        name, steps = split_address(address)
        self._bucket = Bucket(name, http)
        self._prefix = "".join(f"{step}/" for step in steps)
        self._label = f"s3://{name}/{self._prefix}"
        self.identity = f"{self._label} {self._bucket.endpoint}"

    def files(self) -> list[HomeFile]:
        top = self._listed("", deep=False)
        found = [file for file in top if file.path == layout.DATABASE]
        # A web console makes an empty object, ending in a slash, for each folder.
        found += [
            file
            for file in self._listed(f"{layout.PACKS}/", deep=True)
            if layout.belongs(file.path) and not file.path.endswith("/")
        ]
        top_names = [file.path.rstrip("/") for file in top if file.path]
        paths = [file.path for file in found]
        layout.require_home(self._label, paths, top_names, "Name a prefix that is not in use")
        return found

    def read(self, files: Sequence[HomeFile]) -> Iterator[tuple[HomeFile, bytes]]:
        for group in _in_groups(files):
            with in_parallel(self._download, group, CONNECTIONS) as downloads:
                yield from downloads

    def add(self, uploads: Iterable[Upload]) -> dict[str, str]:
        stamps = {}
        for upload in uploads:
            etag = self._bucket.put(self._prefix + upload.path, upload.data, overwrite=upload.mends)
            stamps[upload.path] = _stamp(etag or "", len(upload.data))
        return stamps

    def require_plausible(self) -> None:
        """Listing a mistyped bucket has failed already, and a prefix exists only by its files."""

    def _listed(self, folder: str, *, deep: bool) -> list[HomeFile]:
        return [
            HomeFile(each.key.removeprefix(self._prefix), each.size, _stamp(each.etag, each.size))
            for each in self._bucket.objects(self._prefix + folder, deep=deep)
        ]

    def _download(self, file: HomeFile) -> tuple[HomeFile, bytes]:
        try:
            return file, self._bucket.get(self._prefix + file.path, file.size + _ROOM_TO_GROW)
        except NotThereError as error:
            raise UnreachableError(
                f"{self._label} lists {file.path}, yet does not serve it. Run ledger sync again"
            ) from error


def _stamp(etag: str, size: int) -> str:
    return etag and f"{''.join(etag.split())}:{size}"


def _in_groups(files: Sequence[HomeFile]) -> Iterator[list[HomeFile]]:
    group, size = list[HomeFile](), 0
    for file in files:
        if group and size + file.size > READ_AHEAD:
            yield group
            group, size = [], 0
        group.append(file)
        size += file.size
    yield group
