"""Each kind of home as its owner sees it, who can also change and delete its files."""

import re
import subprocess
from pathlib import Path

from tests.support.commands import write_files


def git(*arguments, folder=".", check=True):
    person = ["-c", "user.name=Tester", "-c", "user.email=tester@example.org"]
    command = ["git", "-C", folder, *person, "-c", "commit.gpgsign=false", *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def files_below(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class Folder:
    def __init__(self, folder):
        self.folder = folder
        self.name = str(folder)

    def files(self):
        return files_below(self.folder)

    def change(self, files):
        """None deletes a file."""
        write_files(self.folder, {path: data for path, data in files.items() if data is not None})
        for path in (path for path, data in files.items() if data is None):
            (self.folder / path).unlink()


class Branch:
    def __init__(self, url, clone):
        self.url, self.clone = url, clone
        self.name = f"git:{url}"
        git("init", "--initial-branch=ledger", clone)

    def tip(self):
        return git("ls-remote", self.url, "refs/heads/ledger").partition("\t")[0]

    def files(self):
        if self.tip():
            git("fetch", self.url, "ledger", folder=self.clone)
            git("reset", "--hard", "FETCH_HEAD", folder=self.clone)
        return {k: v for k, v in files_below(self.clone).items() if not k.startswith(".git/")}

    def change(self, files):
        self.files()
        Folder(self.clone).change(files)
        git("add", "--all", folder=self.clone)
        git("commit", "--allow-empty", "--message=Meddle", folder=self.clone)
        git("push", self.url, "HEAD:refs/heads/ledger", folder=self.clone)


class Prefix:
    def __init__(self, minio, bucket, prefix="kept/ledger"):
        self.minio, self.bucket, self.prefix = minio, bucket, prefix
        self.name = f"s3://{bucket}/{prefix}/"
        minio.request("PUT", bucket)

    def files(self):
        listing = self.minio.request("GET", self.bucket, query="?list-type=2").text
        paths = re.findall(f"<Key>{re.escape(self.prefix)}/(.*?)</Key>", listing)
        return {path: self.minio.request("GET", self._key(path)).content for path in paths}

    def change(self, files):
        for path, data in files.items():
            self.minio.request("DELETE" if data is None else "PUT", self._key(path), data or b"")

    def _key(self, path):
        return f"{self.bucket}/{self.prefix}/{path}"
