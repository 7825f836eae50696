"""The log of a cargo or crater run. Line breaks are never relied on: copying loses them."""

import re
from collections.abc import Iterator

from ledger.listings.locks.pins import Locked, vcs_qualifier

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]|\x1b\]8;;[^\x1b\x07]{0,2000}(?:\x1b\\|\x07)")
_CRATE = re.compile(
    r"(?:Downloaded|Downloading|Compiling|Checking|Documenting|Fresh) ([\w-]{1,64}) "
    r"v(\d++\.\d++\.\d++(?:[-+][\w.+-]{0,100}\w)?)(?: \(([^\s()]{1,2000})\))?"
)
# Best evidence first.
_TOOLCHAINS = (
    r"\bagainst (?:master|main|try)#([0-9a-f]{40})",
    r"\bcommit-hash: ([0-9a-f]{40})",
    r"\bon toolchain ([\w.-]{1,80})",
    r'cargo"? "?\+([\w.-]{1,80})',
    r"\b(rustc \d[\w.-]{1,40} \([0-9a-f]{7,40} [\d-]{10}\))",
    r"/rustc/([0-9a-f]{40})/",
)
_IMAGE_DIGEST = re.compile(r"@sha256:[0-9a-f]{64}(?![0-9a-f])")
_EVENTS = re.compile(
    r"(?P<compiling>(?:Compiling|Checking) [\w-]{1,64} v\d)"
    r"|(?P<finished>Finished (?:`?[\w-]{1,40}`? (?:profile )?\[))"
    r"|(?P<tests_unbuilt>error: (?i:could not compile) `[\w-]{1,64}` \((?:lib |bin \S{1,70} )?test)"
    r"|(?P<build_error>error: (?:(?i:could not compile)|build failed|no matching package"
    r"|failed to (?:run custom build|download|select|parse|load|get|compile)))"
    r"|(?P<launching>Running (?:unittests |tests[/\\])|Doc-tests )"
    r"|(?P<running>running \d++ tests?|Starting \d++ tests? across)"
    r"|(?P<passed>test result: ok\.|\b(?P<count>\d{1,9}) tests? run: (?P=count) passed)"
    r"|(?P<failed>test result: FAILED|error: (?:test|doctest|test run|\d++ targets?) failed)"
    r"|(?P<some_failed>tests? run: [^,]{1,60}, [1-9]\d*+ (?:failed|timed out))"
    r"|(?P<killed>no output for \d++ seconds|command timed out|container ran out of memory)"
)


def plain(text: str) -> str:
    """The log without colours, and with one space wherever it had any white space."""
    return " ".join(_COLOUR.sub("", text).split())


def packages(log: str) -> Iterator[Locked]:
    for name, version, place in _CRATE.findall(log):
        # A folder on the build machine gives no qualifier, and so is never stored.
        origin = vcs_qualifier("git", place, place.partition("#")[2])
        yield Locked("cargo", name, version, (), origin)


def toolchain(log: str) -> str | None:
    return next((found[1] for form in _TOOLCHAINS if (found := re.search(form, log))), None)


def image(log: str) -> str | None:
    """The first image that is named by digest."""
    digest = _IMAGE_DIGEST.search(log)
    if not digest:
        return None
    before = log[max(0, digest.start() - 255) : digest.start()]
    return re.split(r"[^\w./:-]", before)[-1].rpartition("//")[2] + digest[0]


def outcomes(log: str) -> tuple[bool | None, bool | None]:
    """Whether the build passed, and whether the tests did. A log that is cut off says neither."""
    build_failed = tests_failed = finished = compiling = launching = False
    started = passed = 0
    for event in _EVENTS.finditer(log):
        kind, in_tests = event.lastgroup, started > passed and not tests_failed
        if kind == "running":
            started, launching = started + 1, False
        elif kind == "passed":
            passed, launching = passed + 1, False
        elif kind == "launching":
            launching = True
        elif kind in ("failed", "some_failed") or (kind == "killed" and in_tests):
            tests_failed = True
        elif in_tests:
            continue  # Some tests run the compiler and expect it to fail.
        elif kind == "tests_unbuilt":
            tests_failed, compiling = True, False
        elif kind in ("build_error", "killed"):
            build_failed = True
        else:
            compiling = kind == "compiling"
            finished = finished or not compiling
    built = True if finished and not compiling else None
    tested = True if passed and passed >= started and not (compiling or launching) else None
    return False if build_failed else built, False if tests_failed else tested
