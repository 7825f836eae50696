"""The manual's commands for other tools, run as printed against our bundles."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from ledger.core.meter import sha256_hex
from ledger.core.model import Release
from ledger.signing.statement import release_statement
from tests.signing.single import sign

MANUAL = (Path(__file__).parents[2] / "docs" / "signing.md").read_text(encoding="utf-8")
SECTION = MANUAL.partition("\n## With other tools\n")[2].partition("\n## ")[0]
COMMANDS = dict(re.findall(r"^### (.+?)\n.*?```sh\n(.*?)```", SECTION, re.DOTALL | re.MULTILINE))
KEYED = "cosign, with a key"


@pytest.fixture
def publish(tmp_path, key_pair, keyless_signing, keyless_trust):
    def write(heading, count):
        files = {f"demo-{number}.whl": b"wheel %d" % number for number in range(count)}
        artifacts = {name: (len(data), sha256_hex(data)) for name, data in files.items()}
        sums = "".join(f"{sha256}  {name}\n" for name, (_, sha256) in artifacts.items())
        documents = {"manifest.json": b"{}", "SHA256SUMS": sums.encode()}
        statement = release_statement(Release("demo", "1.0"), artifacts, documents)
        signed = sign(statement, key_pair.signing if heading == KEYED else keyless_signing)
        for name, data in (files | documents | {"manifest.sigstore.json": signed.bundle}).items():
            (tmp_path / name).write_bytes(data)
        shutil.copy(key_pair.public, tmp_path)

    return write


def run_from_manual(heading, file, folder, program, sigstore):
    program(heading.partition(",")[0])
    variables = {
        "FILE": file,
        "IDENTITY": sigstore.identity,
        "ISSUER": sigstore.issuer,
        "REPOSITORY": sigstore.repository,
        "GH_TELEMETRY": "0",
        "GH_NO_UPDATE_NOTIFIER": "1",
    }
    return subprocess.run(
        [program("sh"), "-ec", COMMANDS[heading]],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.fixture
def run(tmp_path, program, sigstore):
    return lambda heading, file: run_from_manual(heading, file, tmp_path, program, sigstore)


def test_every_command_is_found_and_names_a_local_root():
    assert len(COMMANDS) == SECTION.count("```sh") == 6
    rootless = [name for name, text in COMMANDS.items() if not re.search("--\\S*trust", text)]
    assert rootless == ["sha256sum"]


@pytest.mark.parametrize("heading", COMMANDS)
def test_a_command_accepts_the_release_and_refuses_an_altered_file(heading, publish, run, tmp_path):
    publish(heading, 2)
    accepted = run(heading, "demo-1.whl")
    assert accepted.returncode == 0, accepted.stderr

    (tmp_path / "demo-1.whl").write_bytes(b"wheel 2")
    assert run(heading, "demo-1.whl").returncode != 0


@pytest.mark.parametrize(("count", "file"), [(1022, "demo-1021.whl"), (1500, "SHA256SUMS")])
@pytest.mark.parametrize("heading", [KEYED, "cosign, keyless"])
def test_cosign_accepts_large_releases(heading, count, file, publish, run):
    publish(heading, count)
    accepted = run(heading, file)
    assert accepted.returncode == 0, accepted.stderr
