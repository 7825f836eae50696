"""No address puts a secret in the ledger, and no ledger directs a secret anywhere."""

import json
import os

import pytest

from tests.store.ledgers import contents_of
from tests.store.test_format import RECORD, write_receipt
from tests.support.commands import write_files
from tests.support.releases import DEMO, LINUX, THREE_CELLS, configure, verdict, wheel_name

SECRET = "s3cr3t-0a1b2c3d"


def assert_kept_secret(cli, *runs):
    cli("report", "-o", "report.html")
    stored = [
        data.decode("latin-1") for path, data in contents_of().items() if path.name != "ledger.toml"
    ]
    assert [text[:300] for text in (*stored, *(run.text for run in runs)) if SECRET in text] == []


@pytest.mark.parametrize(
    "shape",
    [
        " http://u:{secret}@{host}/",
        "'http://u:{secret}@{host}/'",
        '"http://u:{secret}@{host}/"',
        "u:{secret}@{host}/",
        "{secret}:x@{host}/",
        "{secret}@{host}/",
        "//u:{secret}@{host}/",
        "http:/u:{secret}@{host}/",
        "htp://u:{secret}@{host}/",
        "{host}/?token={secret}",
        "{host}/t/{secret}/",
        "http://u:1/{secret}@{host}/",
    ],
)
def test_a_mistyped_address_is_refused_and_not_shown(cli, signed, host, shape):
    address = shape.format(secret=SECRET, host=host.url.removeprefix("http://"))
    commands = [
        ("check", DEMO, "--wait", "1s", "--at", address),
        ("collect", address, "--release", DEMO),
        ("import", address, "--release", DEMO),
        ("diff", "dist", address),
        ("retire", DEMO, "--at", address, "--reason", "gone"),
    ]
    runs = [cli.json(*each) for each in commands]
    configure(THREE_CELLS + f"[location.main]\nsource = {json.dumps(address)}")
    runs += [cli("check", DEMO), cli("checklist", DEMO)]
    assert [each.code for each in runs] == [2] * len(runs)
    assert_kept_secret(cli, *runs, cli("collect", "dist"))


@pytest.mark.parametrize("is_configured", [True, False])
@pytest.mark.parametrize(
    ("variable", "path"),
    [
        ("ANY", "{env:ANY}/"),
        (None, f"t/{SECRET}/"),
        ("MIRROR_TOKEN", f"{SECRET}/"),
        ("my_password", f"{SECRET}/"),
    ],
)
def test_a_token_in_a_path_is_used_and_never_stored(
    cli, signed, host, monkeypatch, variable, path, is_configured
):
    if variable:
        monkeypatch.setenv(variable, SECRET)
    real = path.replace("{env:ANY}", SECRET)
    host.files = {real + name: body for name, body in host.upload().files.items()}
    if is_configured:
        configure(THREE_CELLS + f'[location.main]\nsource = "{host.base}{path}"')
    at = () if is_configured else ("--at", host.base + path)
    runs = [cli("check", DEMO, *at), cli("checklist", DEMO)]
    runs.append(cli("collect", host.base + path + wheel_name(LINUX), "--receipt", "receipts"))
    assert [each.code for each in runs] == [0, 0, 0]
    if variable == "ANY":
        monkeypatch.delenv(variable)
        assert verdict(cli) == (0,)
        assert cli.rows("select distinct location from checks") == [{"location": host.base + path}]
        monkeypatch.setenv(variable, SECRET)
    host.status = 403
    assert_kept_secret(cli, *runs, cli("check", DEMO, *at), cli("check", "--all"))


@pytest.mark.parametrize("path", ["t/{}/simple/", "{{env:INDEX_PART}}/simple/"])
def test_a_token_in_an_index_is_not_stored_with_its_errors(cli, signed, host, monkeypatch, path):
    monkeypatch.setenv("INDEX_PART", SECRET)
    checked = cli(
        "check", DEMO, "--at", "pypi:demo==1.0", "--index-url", host.base + path.format(SECRET)
    )
    assert (checked.code, SECRET in host.requests[0].path) == (1, True)
    assert_kept_secret(cli, checked)


@pytest.mark.parametrize(
    "origin", [{"source": "private"}, {"source": "private/x"}, {"source": "priv*/*"}]
)
def test_a_ledger_does_not_steer_check_to_local_files(cli, origin):
    write_files("private", {"x": b"x"})
    cli.ok("merge", write_receipt([RECORD | {"origin": origin}]))
    for command in (("check", "a@1"), ("check", "--all")):
        assert (cli(*command).code, "not a host" in cli(*command).err) == (2, True)
    assert cli.rows("select * from checks") == []


def test_a_recorded_plan_directs_no_download_and_no_secret(cli, signed, host, monkeypatch):
    monkeypatch.setenv("KEY", SECRET)
    host.files = {f"{SECRET}/{name}": body for name, body in host.upload().files.items()}
    locations = f'[location.a]\nsource = "{host.base}{{env:KEY}}/"\n[location.b]\nsource = "dist"'
    configure(THREE_CELLS + locations)
    cli.ok("check", DEMO)
    configure(THREE_CELLS + locations + host.location("never-checked"))
    cli.ok("collect", "dist")
    os.remove("ledger.toml")
    host.requests.clear()
    assert (cli("check", DEMO).code, cli.json("check", "--all").codes) == (2, ["unchecked"] * 3)
    assert cli("check", DEMO, "--at", "a").code == 2
    assert host.requests == []


@pytest.mark.parametrize(
    "shape", ["http://{host}/f/?token={secret}", "u:{secret}@{host}/f", "http://u:{secret}@{host}/"]
)
def test_an_address_in_the_wrong_place_is_not_shown_or_stored(cli, signed, host, shape):
    address = shape.format(secret=SECRET, host=host.url.removeprefix("http://"))
    commands = [
        ("check", DEMO, address),
        ("check", address),
        ("show", address),
        ("list", "--db", address),
        ("verify", "signed", "--key", address),
        ("collect", "dist", "--inputs", address),
        ("collect", "dist", "--release", address),
        ("collect", "dist", "--image", address),
        ("check", DEMO, "--at", f"{host.base}{{name}}&sig={SECRET}"),
    ]
    assert_kept_secret(cli, *(cli.json(*each) for each in commands))
