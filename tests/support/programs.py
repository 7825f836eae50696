"""Real programs of each format, and the real tools that sign them."""

import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pip

from tests.support.archives import wheel_bytes

_SPEC = """\
Name: demo
Version: 1.0
Release: 1
Summary: A demo
License: MIT
BuildArch: noarch
%description
A demo.
%install
mkdir -p %{buildroot}/opt && seq 20000 > %{buildroot}/opt/demo
%files
/opt/demo
"""


def launcher(name="t64"):
    """One of pip's Windows programs: `t32`, `t64`, `t64-arm` or `w64`."""
    return (Path(pip.__file__).parent / "_vendor" / "distlib" / f"{name}.exe").read_bytes()


class Modules:
    """MarkupSafe's extension module, by a word of its wheel's platform."""

    def __init__(self, folder):
        self.folder = folder

    def wheel(self, platform):
        (path,) = self.folder.glob(f"*{platform}.whl")
        return path

    def __call__(self, platform):
        with zipfile.ZipFile(self.wheel(platform)) as wheel:
            (name,) = (each for each in wheel.namelist() if each.endswith((".so", ".pyd")))
            return wheel.read(name)

    def in_wheel(self, tag, platform, suffix, version="1.0"):
        files = {"demo/__init__.py": b"", f"demo/_speedups{suffix}": self(platform)}
        return wheel_bytes("demo", version, tag, files)


class Signers:
    """Each method takes a file's bytes, and gives those of the signed file."""

    def __init__(self, program, folder):
        self._program, self._folder = program, folder

    def _run(self, *command, **variables):
        command = [self._program(command[0]), *map(str, command[1:])]
        done = subprocess.run(
            command, cwd=self._folder, env=os.environ | variables, capture_output=True
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def _holding(self, data):
        path = Path(tempfile.mkdtemp(dir=self._folder), "file")
        path.write_bytes(data)
        return path

    def authenticode(self, data):
        if not (self._folder / "key.pem").exists():
            self._run(
                *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Test"),
                *("-keyout", "key.pem", "-out", "cert.pem"),
            )
        path = self._holding(data)
        signed = path.with_name("signed")
        self._run(
            "osslsigncode",
            "sign",
            "-certs",
            "cert.pem",
            "-key",
            "key.pem",
            "-in",
            path,
            "-out",
            signed,
        )
        return signed.read_bytes()

    def apple(self, data, identifier="demo"):
        path = self._holding(data)
        allocate = self._program("arm64-apple-darwin20.0.0-codesign_allocate")
        self._run("codesign", "-f", "-s", "-", "-i", identifier, path, CODESIGN_ALLOCATE=allocate)
        return path.read_bytes()

    def unsigned_rpm(self):
        (self._folder / "demo.spec").write_text(_SPEC)
        self._run("rpmbuild", "-bb", "--quiet", "--define", f"_topdir {self._folder}", "demo.spec")
        return (self._folder / "RPMS" / "noarch" / "demo-1.0-1.noarch.rpm").read_bytes()

    def rpm(self, data):
        # A socket's path must be short, and the agent's lies in this folder.
        path, home = self._holding(data), tempfile.mkdtemp()
        try:
            key = ("--quick-generate-key", "Test <test@invalid>", "rsa2048")
            self._run("gpg", "--batch", "--passphrase", "", *key, GNUPGHOME=home)
            who = (
                "--define",
                "_gpg_name test@invalid",
                "--define",
                f"__gpg {self._program('gpg')}",
            )
            self._run("rpmsign", "--addsign", *who, path, GNUPGHOME=home)
        finally:
            self._run("gpgconf", "--kill", "all", GNUPGHOME=home)
            shutil.rmtree(home, ignore_errors=True)
        return path.read_bytes()
