"""Every careless edit is found, and every deliberate one that a kept manifest covers."""

import os
import random
import shutil
import sqlite3
from pathlib import Path
from unittest.mock import patch

import pytest
from msgspec.structs import replace

import ledger
from ledger.core.meter import sha256_hex
from ledger.judge import RULES
from ledger.store.database import reading, writing
from ledger.store.derived.tables import TABLES
from tests.store.ledgers import (
    AGAINST,
    LINUX,
    RELEASE,
    contents_of,
    meddle,
    query,
    run_script,
    wheel,
)
from tests.support.commands import write_files
from tests.support.releases import days_ago

EVERY_COMMAND = [
    ("audit",),
    ("audit", *AGAINST),
    ("list",),
    ("list", RELEASE),
    ("show", LINUX),
    ("sql", "files", "--release", RELEASE),
    ("checklist", RELEASE),
    ("check", RELEASE, "--at", "east"),
    ("diff", RELEASE, "demo@2.0"),
    ("init", "--from", RELEASE, "--config", "new.toml"),
    ("collect", "dist"),
    ("import", "signed/SHA256SUMS", "--release", RELEASE),
    ("promote", RELEASE, "demo@3.0"),
    ("withdraw", RELEASE, LINUX, "--reason", "test"),
    ("waive", RELEASE, "missing", "--name", "*", "--reason", "test"),
    ("export", RELEASE, "-o", "out", "--key", "release.key"),
    ("report", "-o", "report.html"),
    ("merge", "ledger.db", "--db", "new.db"),
]


def row_edits():
    """For the first, a middle and the last row of the log's tables, and a middle one of others."""
    for (table,) in query("SELECT name FROM sqlite_master WHERE type = 'table'"):
        described = query(f"PRAGMA table_info({table})")
        columns = {row[1]: row[2] for row in described}
        names, key = ", ".join(columns), [row[1] for row in described if row[5]] or ["rowid"]
        quoted = " || ', ' || ".join(f"quote({each})" for each in key)
        keys = [each for (each,) in query(f"SELECT {quoted} FROM {table}")]
        yield f"DELETE FROM {table}"
        ends = [] if table in TABLES else [keys[0], keys[-1]]
        for value in dict.fromkeys([keys[len(keys) // 2], *ends]):
            where = f"WHERE ({', '.join(key)}) = ({value})"
            yield f"DELETE FROM {table} {where}"
            for column, kind in columns.items():
                if kind == "INTEGER":
                    changes = [f"coalesce({column}, 0) + 1000", f"-1 - coalesce({column}, 0)"]
                    changes += ["'text'"] if key != [column] else []
                else:
                    changes = [f"coalesce({column}, '') || ' '", "'[]'", "CAST(x'22ff22' AS TEXT)"]
                    changes += [f"CAST(coalesce({column}, '') AS BLOB)"]
                changes = changes[-1:] + changes[:1] if table in TABLES else changes
                for change in changes:
                    yield f"UPDATE {table} SET {column} = {change} {where}"
                copy = ", ".join(changes[0] if each == column else each for each in columns)
                yield f"REPLACE INTO {table} ({names}) SELECT {copy} FROM {table} {where}"


def assert_refused_by_audit_and_others(edit):
    assert {each.code for each in ledger.audit().findings} == {"tampered"}, edit
    with pytest.raises(ledger.LedgerError) as refusal:
        ledger.checklist(RELEASE)
    assert refusal.value.code == "tampered", edit


def test_an_edit_insertion_or_deletion_in_any_column_is_found(past):
    with writing(Path("ledger.db")) as store:
        store.note_home("home", "seen", {"a": "b"})
    shutil.copy("ledger.db", "sound.db")
    for edit in [each for each in row_edits() if not each.startswith("DELETE FROM homes")]:
        shutil.copy("sound.db", "ledger.db")
        meddle(edit)
        assert_refused_by_audit_and_others(edit)


def test_a_changed_dropped_or_added_view_index_trigger_or_table_is_named(past):
    shutil.copy("ledger.db", "sound.db")
    edits = [
        ("extra", f"CREATE {what}")
        for what in (
            "VIEW extra AS SELECT 1",
            "TABLE extra (x)",
            "INDEX extra ON entries (line)",
            "TRIGGER extra BEFORE INSERT ON entries BEGIN SELECT raise(IGNORE); END",
        )
    ]
    for kind, name in query("SELECT type, name FROM sqlite_master WHERE sql IS NOT NULL"):
        respell = f"UPDATE sqlite_master SET sql = sql || ' --' WHERE name = '{name}'"
        edits += [(name, f"DROP {kind} {name}"), (name, f"PRAGMA writable_schema = 1; {respell}")]
    for name, edit in edits:
        shutil.copy("sound.db", "ledger.db")
        run_script(edit)
        assert_refused_by_audit_and_others(edit)
        assert any(f" {name} was " in each.message for each in ledger.audit().findings), edit


NEWEST = "(SELECT max(seq) FROM batches)"
LOSE_NEWEST_BATCH = (
    f"DELETE FROM entries WHERE batch = {NEWEST}; DELETE FROM batches WHERE seq = {NEWEST}"
)
FAILURES = "json_extract(body, '$.outcome') <> 'ok'"


@pytest.mark.parametrize(
    ("how", "edit"),
    [
        (meddle, f"DELETE FROM items WHERE {FAILURES}"),
        (meddle, "UPDATE items SET body = replace(body, 'mismatch', 'ok')"),
        (meddle, LOSE_NEWEST_BATCH),
        (run_script, "DROP VIEW latest_checks; CREATE VIEW latest_checks AS SELECT * FROM checks"),
        (run_script, "INSERT INTO entries SELECT 1, 99, checksum, body FROM entries LIMIT 1"),
        (run_script, "REPLACE INTO entries VALUES (1, 1, 0, '{}')"),
        (run_script, "INSERT INTO batches VALUES (0, 'id', 'header')"),
        (run_script, "DELETE FROM heads"),
        (run_script, "ALTER TABLE entries ADD COLUMN remark"),
    ],
    ids=range(9),
)
def test_no_command_says_ok_of_an_edited_ledger_or_touches_it(past, how, edit):
    how(edit)
    before = contents_of()
    for command in EVERY_COMMAND:
        run = past.json(*command)
        assert (run.code, set(run.codes)) == (1, {"tampered"}), command
    Path("report.html").unlink(missing_ok=True)  # It may be written, to show the damage.
    assert contents_of() == before


@pytest.mark.parametrize(
    "edit",
    ["UPDATE batches SET id = 1", "DELETE FROM entries", "REPLACE INTO batches VALUES (1, 2, 3)"],
)
def test_the_triggers_stop_an_accident(past, edit):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        run_script(edit)


@pytest.mark.parametrize("table", [*TABLES, "items", "lists", "list_items"])
def test_only_the_tool_may_write_to_the_newer_tables(past, table):
    with pytest.raises(sqlite3.IntegrityError, match="only the ledger command"):
        run_script(f"DELETE FROM {table}")


def test_derived_rows_that_were_sealed_again_are_found_and_a_merge_mends_them(past):
    """A forger can compute the checksum, but cannot make the log give those rows."""
    with patch("ledger.store.derived.rows.step_rows", lambda steps: [("publish", "passed", 0, 0)]):
        past("check", RELEASE, "--at", "east")
    [finding] = past.json("audit").data["findings"]
    assert "step_states are not those that the log gives" in finding["message"]
    past.ok("merge", "ledger.db", "--db", "new.db")
    past.ok("audit", "--db", "new.db")


def test_neither_age_nor_other_rules_look_like_tampering(past):
    select = "select state, rules from status where version = '1.0' and step = 'publish'"
    with days_ago(-400):
        past.ok("audit")
    with patch("ledger.store.derived.tables.RULES", "0.0/0"):
        past("check", RELEASE, "--at", "east")
    assert query(select) == [("failed", "0.0/0")]
    past.ok("audit")
    assert past.rows(select) == [{"state": "failed", "rules": RULES}]
    past.ok("collect", "next.txt", "--release", "other@1")
    assert query(select) == [("failed", RULES)]


@pytest.mark.parametrize("upkeep", ["VACUUM", "ANALYZE", "REINDEX"])
def test_upkeep_is_no_tampering(past, upkeep):
    run_script(upkeep)
    for command in [("audit", *AGAINST), ("list", RELEASE), ("collect", "dist"), ("audit",)]:
        assert past(*command).code == 0


def test_the_damaged_batch_and_entry_are_named(past):
    ((batch,),) = query("SELECT id FROM batches WHERE seq = 2")
    meddle("UPDATE entries SET body = replace(body, 'demo', 'dame') WHERE batch = 2 AND line = 3")
    assert past("audit").out.count(f"tampered: batch {batch}, entry 3 was changed") == 1


def test_damaged_bytes_give_no_traceback_and_no_clean_audit_of_other_answers(past):
    sound, chance = Path("ledger.db").read_bytes(), random.Random(1)
    answers = [("list", RELEASE), ("show", LINUX), ("sql", "decisions"), ("list",)]
    expected = [past.ok(*command) for command in answers]
    used = [at for at, byte in enumerate(sound) if byte]
    flipped = [
        sound[:at] + bytes([sound[at] ^ 1 << chance.randrange(8)]) + sound[at + 1 :]
        for at in chance.sample(used, 80)
    ]
    for data in [*flipped, sound[:50], sound[:4096], sound[:-4096]]:
        Path("ledger.db").write_bytes(data)
        runs = [past.json(*command) for command in answers]
        if past("audit").code == 0:
            assert [run.data for run in runs] == expected


def test_audit_against_says_how_much_is_newer(past):
    ((batches, entries),) = query(
        "SELECT count(DISTINCT batch), count(*) FROM entries"
        " WHERE batch >= (SELECT max(batch) FROM entries WHERE kind = 'manifest')"
    )
    audit = past.ok("audit", *AGAINST)
    assert (audit["newer_batches"], audit["newer_entries"]) == (batches, entries)
    assert audit["vouched_for_by"] == [RELEASE]
    older = past("audit", "--against", "first/manifest.sigstore.json", "--key", "release.pub")
    assert older.code == 0
    assert "has been superseded" in older.out


def test_a_rollback_shows_only_against_a_manifest(past):
    with reading(Path("ledger.db")) as whole, writing(Path("early.db"), create=True) as early:
        for part in whole.parts(whole.batch_ids()[:4]):
            early.adopt(part)
    os.replace("early.db", "ledger.db")
    past.ok("audit", "--against", "first", "--key", "release.pub")
    run = past.json("audit", "--against", "first", *AGAINST)
    assert (run.code, run.codes, run.data["vouched_for_by"]) == (1, ["tampered"], [])
    assert ledger.audit(against=iter(["signed"]), key="release.pub").exit_code == 1


def test_a_full_rewrite_shows_against_a_manifest_and_cannot_name_its_own_signer(past):
    for name in ("ledger.db", "ledger.toml"):
        os.remove(name)
    write_files("dist", {LINUX: wheel(LINUX, 666)})
    past.ok("collect", "dist")
    past.ok("keygen", "forger")
    past.ok("export", RELEASE, "-o", "forged", "--key", "forger.key")
    assert "--against" in past.ok("audit")["notes"][0]
    assert past.json("audit", *AGAINST).codes == ["tampered"]
    forged = ("audit", "--against", "forged")
    assert past.json(*forged, "--key", "release.pub").codes == ["bad-signature"]
    assert past(*forged).code == 2
    assert past("audit", "--key", "release.pub").code == 2


def test_an_edited_outside_manifest_vouches_for_nothing(past):
    manifest = Path("signed/manifest.json")
    manifest.write_bytes(manifest.read_bytes() + b" ")
    run = past.json("audit", *AGAINST)
    assert (run.codes, run.data["vouched_for_by"]) == (["bad-signature"], [])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"size": ', '"size": 1', "never measured"),
        ("win_amd64", "win_arm64", "never measured"),
        ('"heads": [', '"heads": ["00",', "which is gone"),
        ('"version": "1.0"', '"version": "2.0"', "not the one that was recorded"),
        ("{", "[", "cannot be read"),
        ('"format": 1', '"format": 2', "Upgrade"),
    ],
)
def test_a_recorded_manifest_is_held_against_the_entries(past, old, new, complaint):
    with reading(Path("ledger.db")) as store:
        entry = store.history(ledger.Release.parse(RELEASE)).manifests[-1].entry
    text = entry.text.replace(old, new)
    with patch("ledger.store.writer.rejudge"), writing(Path("ledger.db")) as store:
        store.append("export", [replace(entry, text=text, sha256=sha256_hex(text.encode()))])
    run = past("audit")
    assert run.code == (2 if complaint == "Upgrade" else 1)
    assert complaint in run.text


def test_a_ledger_without_batches_proves_nothing(cli):
    with writing(Path("ledger.db"), create=True):
        pass
    assert cli("audit").code == 3
