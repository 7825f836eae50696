"""A small release, and the CI jobs that build it."""

import os
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from ledger.core.clock import using_clock
from tests.support.archives import wheel_bytes
from tests.support.commands import write_files

DEMO = "demo@1.0"
COMMIT, OTHER_COMMIT = "c0ffee" + "1" * 34, "decade" + "2" * 34
LINUX, WINDOWS = "cp312-cp312-manylinux_2_28_x86_64", "cp312-cp312-win_amd64"
MACOS = "cp312-cp312-macosx_11_0_arm64"
THREE = (LINUX, MACOS, WINDOWS)
THREE_CELLS = """
[[project.demo.expect]]
os = ["linux", "macos", "windows"]
python = "3.12"
"""
MATRIX = """
[[project.demo.expect]]
os = ["linux", "windows"]
python = "3.12"
"""


def wheel_name(tag, version="1.0", project="demo"):
    return f"{project}-{version}-{tag}.whl"


def write_wheels(folder, tags=(LINUX, WINDOWS), version="1.0", project="demo", code=b""):
    """Other `code` gives other bytes under the same names."""
    files = {
        wheel_name(tag, version, project): wheel_bytes(project, version, tag, {"main.py": code})
        for tag in tags
    }
    return write_files(folder, files)


def configure(text):
    Path("ledger.toml").write_text(text)


def github_job(run=7, attempt=1, job="build", commit=COMMIT):
    """`with github_job():` runs commands as a job on GitHub Actions does."""
    variables = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_REPOSITORY": "acme/demo",
        "GITHUB_SHA": commit,
        "GITHUB_RUN_ID": str(run),
        "GITHUB_RUN_ATTEMPT": str(attempt),
        "GITHUB_JOB": job,
        "GITHUB_ACTOR": "octocat",
    }
    return patch.dict(os.environ, variables)


def days_ago(days):
    """`with days_ago(2):` runs commands by a clock that is two days slow."""
    return using_clock(lambda: datetime.now(UTC) - timedelta(days=days))


def write_key(prefix):
    """A plain key, which is quicker to open than an encrypted one."""
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    public = key.public_key().public_bytes(pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo)
    write_files(".", {f"{prefix}.key": private, f"{prefix}.pub": public})


def sign(cli, *options, release=DEMO):
    if not Path("signer.key").exists():
        write_key("signer")
    return cli.json("export", release, "-o", "signed", "--key", "signer.key", *options)


def artifacts(cli, *options, release=DEMO):
    return cli.ok("list", release, *options)["artifacts"]


def names(cli, *options, release=DEMO):
    return [each["name"] for each in artifacts(cli, *options, release=release)]


def verdict(cli, *options, release=DEMO):
    """The checklist's exit code, then each kind of finding that it has."""
    result = cli.json("checklist", release, *options)
    return (result.code, *sorted(set(result.codes)))


def built(cli, *options, release=DEMO):
    return verdict(cli, "--until", "build", *options, release=release)


def named_command(message):
    """The words of the command with which a message ends."""
    return shlex.split(message[message.rindex("ledger ") :])[1:]


def decide(cli, *words):
    return cli.ok(*words, "--reason", "a test")


def rules(run):
    """Each code and rule among a run's findings."""
    return sorted({(each["code"], each.get("rule", "")) for each in run.data["findings"]})
