"""A machine for which the signing libraries have no wheels can do all the rest."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import Run
from tests.support.releases import DEMO, MATRIX, configure, sign, write_wheels

KEYLESS = ("sigstore", "rfc3161_client", "tuf", "id", "jwt")
ALL = (*KEYLESS, "cryptography", "nacl")
IDENTITY = ("--identity", "me", "--issuer", "https://issuer.example", "--offline")
PROGRAM = """
import sys
hidden = sys.argv.pop(1).split()
class Hider:
    def find_spec(name, path, target=None):
        if name in hidden:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Hider)
from ledger.cli import main
main()
"""


def without(modules, *arguments):
    command = [sys.executable, "-c", PROGRAM, " ".join(modules), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return Run(done.returncode, done.stdout, done.stderr)


@pytest.fixture(autouse=True)
def signed(cli):
    configure(MATRIX)
    cli.ok("collect", write_wheels("dist"))
    assert sign(cli).code == 0
    configure(f'[project.demo]\nsigner = {{ key = "signer.pub" }}\n{MATRIX}')


def test_a_signed_release_is_recorded_synced_and_judged():
    for command in (
        "collect dist --receipt receipts",
        "sync home",
        "sync home --pull --db copy.db",
        "merge receipts --db copy.db",
        f"check {DEMO} --at dist --db copy.db",
        f"checklist {DEMO} --until sign --db copy.db",
        "audit --db copy.db",
    ):
        result = without(ALL, *command.split())
        assert result.code == 0, command + result.text


@pytest.mark.parametrize(
    ("modules", "command", "package"),
    [
        (KEYLESS, ["export", DEMO, "-o", "new"], "sigstore"),
        (KEYLESS, ["verify", "signed", "dist", *IDENTITY], "sigstore"),
        (ALL, ["export", DEMO, "-o", "new", "--key", "signer.key"], "cryptography"),
        (ALL, ["verify", "signed", "dist", "--key", "signer.pub"], "cryptography"),
        (ALL, ["keygen", "new"], "cryptography"),
    ],
)
def test_signing_and_verifying_name_what_is_absent(modules, command, package):
    result = without(modules, *command)
    assert result.code == 2
    assert f"package {package}, which is not installed" in result.err
    assert list(Path().glob("new*")) == []


def test_a_key_needs_no_sigstore():
    assert without(KEYLESS, "export", DEMO, "-o", "new", "--key", "signer.key").code == 0
    assert without(KEYLESS, "verify", "new", "dist", "--key", "signer.pub").code == 0
