"""Reading the tip of a remote branch, and adding a commit to it without force."""

import random
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
lazy import difflib

from ledger.core.errors import LedgerError, TamperedError, UnreachableError
from ledger.homes import layout
from ledger.homes.git.program import Git, GitError
from ledger.homes.git.scratch import REMOTE, Scratch, scratch_for
from ledger.homes.protocol import HomeFile, Upload

DEFAULT_BRANCH = "ledger"
MAX_FILE_SIZE = 100 * 2**20
"""GitHub refuses more."""
MAX_PUSHES = 60
MAX_REFUSALS = 3
"""Failed pushes in a row while the branch does not move. Another writer's lock explains fewer."""
MAX_PAUSE = 4.0
_FETCHED, _OURS = "refs/home/fetched", "refs/home/ours"
_PLAIN_FETCH = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
_PLAIN_PUSH = ("--quiet", "--no-signed", "--no-follow-tags", "--no-recurse-submodules")


@contextmanager
def open_branch(text: str, root: Path, timeout: float) -> Iterator[BranchHome]:
    """`text` is `REMOTE[#BRANCH]`."""
    remote, mark, branch = text.partition("#")
    branch = branch.removeprefix("refs/heads/") if mark else DEFAULT_BRANCH
    if not (remote and branch):
        raise LedgerError("a git home is git:REMOTE or git:REMOTE#BRANCH, as in git:origin#ledger")
    with tempfile.TemporaryDirectory(prefix="ledger-", ignore_cleanup_errors=True) as folder:
        scratch = scratch_for(remote, root, Path(folder).absolute(), timeout)
        try:
            scratch.git.run("check-ref-format", f"refs/heads/{branch}")
        except GitError:
            raise LedgerError("what follows # in the home cannot be a branch's name") from None
        yield BranchHome(scratch, branch, timeout)


class BranchHome:
    def __init__(self, scratch: Scratch, branch: str, timeout: float) -> None:
        self.identity = f"git:{scratch.address}#{branch}"
        self._scratch = scratch
        self._git = scratch.git
        self._branch = branch
        self._ref = f"refs/heads/{branch}"
        self._timeout = timeout
        self._has_repository = False
        self._remote_refs: dict[str, str] = {}
        self._tip: str | None = None
        self._files: dict[str, HomeFile] = {}

    def files(self) -> list[HomeFile]:
        self._fetch()
        return list(self._files.values())

    def read(self, files: Sequence[HomeFile]) -> Iterator[tuple[HomeFile, bytes]]:
        yield from ((file, b"") for file in files if not file.size)
        if not (blobs := [file for file in files if file.size]):
            return
        wanted = (f"{file.stamp}\n".encode() for file in blobs)
        with _input(wanted) as names, tempfile.TemporaryFile() as contents:
            self._git.run("cat-file", "--batch=", stdin=names, stdout=contents)
            contents.seek(0)
            for file in blobs:
                yield file, contents.read(file.size + 2)[1:-1]  # A line end on either side.

    def add(self, uploads: Iterable[Upload]) -> dict[str, str]:
        blobs, mending = self._store(uploads)
        relied_on = {path for path in self._files if layout.digest_in(path)}
        refusals = 0
        for attempt in range(MAX_PUSHES):
            due = {
                path: blob
                for path, blob in blobs.items()
                if path not in self._files or (path in mending and self._files[path].stamp != blob)
            }
            if not due:
                return blobs
            self._commit(due)
            tip = self._tip
            try:
                self._git.run("push", *_PLAIN_PUSH, REMOTE, f"{_OURS}:{self._ref}")
            except GitError as error:
                # Hosts word a lost race in many ways, but it always moves the branch.
                time.sleep(random.uniform(0, min(MAX_PAUSE, 0.2 * 1.6**attempt)))
                self._fetch()
                refusals = refusals + 1 if self._tip == tip else 0
                if refusals == MAX_REFUSALS:
                    raise UnreachableError(
                        f"cannot push to the branch {self._branch}: {error}. It takes the right "
                        "to push, which on GitHub Actions is contents: write"
                    ) from None
            else:
                self._confirm(due)
                return blobs
            if relied_on - self._files.keys():
                raise TamperedError(
                    f"the branch {self._branch} lost packs just now. "
                    "Run ledger sync again to put their batches back"
                )
        raise UnreachableError(
            f"other writers came first at the branch {self._branch} {MAX_PUSHES} times. "
            "Run ledger sync again"
        )

    def require_plausible(self) -> None:
        branches = [ref.removeprefix("refs/heads/") for ref in self._remote_refs]
        # Only a typing error counts, and not a branch such as ledger-ci beside ledger.
        alike = [each for each in branches if abs(len(each) - len(self._branch)) <= 1]
        near = difflib.get_close_matches(self._branch, alike, n=1, cutoff=0.8)
        if near and not self._tip:
            raise LedgerError(
                f"the remote has no branch {self._branch} to take from. Did you mean {near[0]}? "
                "If not, the first ledger sync that adds something creates it"
            )

    def _confirm(self, pushed: Iterable[str]) -> None:
        """A remote can be set up to push to one repository and fetch from another."""
        self._fetch()
        if not all(path in self._files for path in pushed):
            raise UnreachableError(
                f"git pushed, yet the branch {self._branch} does not show it. "
                "If the remote's pushurl leads to another repository, name the home by its URL"
            )

    def _fetch(self) -> None:
        try:
            # A fetch would fail in the same way for an absent branch and an absent remote.
            listed = self._git.run("ls-remote", "--heads", REMOTE, seconds=3 * self._timeout)
            self._remote_refs = {
                ref: commit for commit, _, ref in (n.partition("\t") for n in listed.splitlines())
            }
            if not self._has_repository:
                is_sha256 = any(len(commit) == 64 for commit in self._remote_refs.values())
                self._scratch.create("sha256" if is_sha256 else "sha1")
                self._has_repository = True
            if self._ref not in self._remote_refs:
                self._tip, self._files = None, {}
            elif self._remote_refs[self._ref] != self._tip:
                self._git.run("fetch", *_PLAIN_FETCH, REMOTE, f"+{self._ref}:{_FETCHED}")
                self._tip = self._git.run("rev-parse", _FETCHED).strip()
                self._files = self._tree()
        except GitError as error:
            raise UnreachableError(
                f"cannot read the branch {self._branch}: {error}. "
                "Check the remote's address, and that git fetch works without asking"
            ) from None

    def _tree(self) -> dict[str, HomeFile]:
        files, top_names = {}, set()
        listed = self._git.run("ls-tree", "-r", "-l", "-z", "--full-tree", _FETCHED)
        for item in filter(None, listed.split("\0")):
            facts, _, path = item.partition("\t")
            _, kind, blob, size = facts.split()
            top_names.add(path.partition("/")[0])
            if layout.belongs(path):
                files[path] = HomeFile(path, int(size) if kind == "blob" else 0, blob)
        cure = "Name a branch of its own, which ledger sync creates"
        if layout.DATABASE in files:
            cure += f", and take this one's {layout.DATABASE} in with ledger merge"
        layout.require_home(f"the branch {self._branch}", files, top_names, cure)
        return files

    def _store(self, uploads: Iterable[Upload]) -> tuple[dict[str, str], set[str]]:
        """The blob of each path, and the paths that are to be mended."""
        paths, mending = list[str](), set[str]()

        def commands() -> Iterator[bytes]:
            for mark, upload in enumerate(uploads, 1):
                if len(upload.data) > MAX_FILE_SIZE:
                    raise LedgerError(
                        f"one batch takes {len(upload.data) // 2**20} MiB, which is too much for "
                        "a file in git. Keep this ledger in a folder or in S3"
                    )
                paths.append(upload.path)
                if upload.mends:
                    mending.add(upload.path)
                yield b"blob\nmark :%d\ndata %d\n" % (mark, len(upload.data))
                yield upload.data
                yield b"\nget-mark :%d\n" % mark

        blobs = _fast_import(self._git, commands()).split()
        return dict(zip(paths, blobs, strict=True)), mending

    def _commit(self, blobs: dict[str, str]) -> None:
        """Made by fast-import, which needs no index and no identity, and signs nothing."""
        lines = [
            f"commit {_OURS}",
            f"committer release-ledger <release-ledger@invalid> {int(time.time())} +0000",
            "data <<END",
            "Add to the ledger",
            "END",
            *([f"from {self._tip}"] if self._tip else []),
            *(f"M 100644 {blob} {path}" for path, blob in blobs.items()),
        ]
        _fast_import(self._git, (f"{line}\n".encode() for line in lines))


def _fast_import(git: Git, commands: Iterable[bytes]) -> str:
    with _input(commands) as stream:
        return git.run("fast-import", "--quiet", "--force", stdin=stream)


@contextmanager
def _input(chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """A file and not a pipe, so that neither side holds it all or waits for the other."""
    with tempfile.TemporaryFile() as file:
        file.writelines(chunks)
        file.seek(0)
        yield file
