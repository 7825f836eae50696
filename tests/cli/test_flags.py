"""An error names flags on the command line, and arguments in the Python API."""

import ast
import re
from pathlib import Path

import pytest

import ledger
from ledger.cli.app import COMMANDS
from ledger.core.flags import reworded
from tests.support.commands import write_files

PUBLIC = {name: getattr(ledger, name) for name in ledger.__all__}
FLAG = r"(?<![\w-])(?:--[a-z][\w-]*|-o\b)"
FUNCTIONS = {"import": ["import_listings"], "list": ["list_artifacts", "list_releases"]}
ONLY_FOR_OUTPUT = {"--datasette", "--help", "--json", "--csv", "--exit-code", "--no-patches"}


def said_by(function, message, **keywords):
    return reworded(message, PUBLIC[function], PUBLIC, (), keywords)


def options_of(cli, command):
    listed = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", cli(command, "--help").out, re.MULTILINE)
    return {flag for pair in listed for flag in pair if flag}


def texts_with_flags():
    """Every string below the command line but docstrings, with X for what is filled in."""
    package = Path(ledger.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if path.is_relative_to(package / "cli") or path == package / "core" / "flags.py":
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        skipped = {each.value for each in nodes if isinstance(each, ast.Expr)}
        skipped |= {part for e in nodes if isinstance(e, ast.JoinedStr) for part in e.values}
        for node in nodes:
            if isinstance(node, ast.Constant | ast.JoinedStr) and node not in skipped:
                parts = node.values if isinstance(node, ast.JoinedStr) else [node]
                text = "".join(str(e.value) if isinstance(e, ast.Constant) else "X" for e in parts)
                if re.search(FLAG, text) and "(?" not in text:  # No regular expression.
                    yield text


def test_every_flag_in_the_source_becomes_an_argument(cli):
    ours = set().union(*(options_of(cli, command) for command in COMMANDS))
    # A single word that is no flag of ours is an argument of git, or of another program.
    texts = [text for text in set(texts_with_flags()) if " " in text or text in ours]
    assert len(texts) > 100
    command = rf"`[^`]*`|ledger (?:{'|'.join(COMMANDS)}) [^,;:]*?(?=[,;:]|\. |$)"
    left = [
        (text, said)
        for text in texts
        if re.search(FLAG, re.sub(command, "", said := said_by("list_releases", text)))
    ]
    assert left == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_becomes_an_argument(cli, command):
    for function in FUNCTIONS.get(command, [command]):
        for flag in options_of(cli, command) - ONLY_FOR_OUTPUT:
            assert re.fullmatch(r"(\w+\()?\w+=\S*", said_by(function, flag)), flag


@pytest.mark.parametrize(
    ("function", "message", "expected"),
    [
        ("collect", "Add --release PROJECT@VERSION", "Add release=PROJECT@VERSION"),
        ("collect", "Check --include and --exclude.", "Check include= and exclude=."),
        ("collect", "pass --no-contents to go on", "pass contents=False to go on"),
        ("collect", "--label name=... hides it", "labels={'name': ...} hides it"),
        ("collect", "add --digest ALGO", "add digests=ALGO"),
        ("import_listings", "add --digest ALGO", "add digest=ALGO"),
        ("import_listings", "add --format sha256sums", "add format='sha256sums'"),
        ("check", "give --commit SHA or --all", "give commit=SHA or all_releases=True"),
        ("check", "--shard I/N, as --shard 1/4", "shard=(I, N), as shard=(1, 4)"),
        ("check", "Check --index-url", "Check Network(index_url=...)"),
        ("init", "Add --github or --gitlab", "Add ci='github' or ci='gitlab'"),
        ("report", "as in -o report.html", "as in output='report.html'"),
        ("export", "Drop --key, or --sign-command", "Drop key=, or signer="),
        ("merge", "Write some with --receipt", "Write some with receipt="),
        ("show", "Run ledger collect, or use --db", "Run ledger collect, or use db="),
        ("show", "Run ledger collect or use --db", "Run ledger collect or use db="),
        ("show", "the ledger is a host's. Use --db, a's", "the ledger is a host's. Use db=, a's"),
        ("sync", "Run ledger sync --pull. Or --pull", "Run ledger sync --pull. Or pull=True"),
    ],
)
def test_a_flag_is_written_as_python(function, message, expected):
    assert said_by(function, message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "Run ledger waive demo@1.0 missing --name 'a, b' --at https://a.example/ --reason TEXT",
        "To derive them again: ledger merge old.db --db NEW.db",
        "Measure it with `ledger collect --digest md5`",
        "'x --release y' is not a release",
        "cannot read --release.txt, a--release or dist/--release",
        "git said: try --force-with-lease",
    ],
)
def test_commands_quotations_and_names_are_left_alone(message):
    assert said_by("collect", message) == message


def test_one_error_in_both_places(cli):
    write_files("dist", {"a.bin": b"a"})
    with pytest.raises(ledger.LedgerError, match=r"Add release=PROJECT@VERSION$"):
        ledger.collect("dist")
    assert cli("collect", "dist").err.endswith("Add --release PROJECT@VERSION\n")


@pytest.mark.parametrize("db", ["my --db file", Path("a --db b/c.db"), "./a --db b//c.db"])
def test_what_the_caller_passed_is_quoted_unchanged(cli, db):
    with pytest.raises(ledger.LedgerError) as raised:
        ledger.list_releases(db=db)
    assert str(Path(db)) in str(raised.value)
    assert str(raised.value).endswith("db=")


def test_the_classes_name_their_own_arguments(cli):
    with pytest.raises(ledger.LedgerError, match=r"^timeout=.* connections="):
        ledger.Network(timeout=0)
    with pytest.raises(ledger.LedgerError, match=r"^command= is empty"):
        ledger.CommandSigner("", "key.pub")
    assert "--connections" in cli("watch", "--connections", "0").err
