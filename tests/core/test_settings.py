import re
import subprocess
import sys
from pathlib import Path

import pytest

from ledger.core.errors import LedgerError
from ledger.core.matrix.cells import expand
from ledger.core.settings.load import load_settings
from ledger.core.settings.model import LocationSettings, ProjectSettings, Settings

ROOT = Path(__file__).parents[2]
BLOCK = "[[project.demo.expect]]\n"
LINUX = BLOCK + 'os = "linux"\n'


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "ledger.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "ledger.toml")

    return load_text


def test_the_default_file_is_optional_and_a_named_one_is_not(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_settings(None) == Settings()
    with pytest.raises(LedgerError, match=r"cannot read other\.toml"):
        load_settings(Path("other.toml"))
    load(LINUX)
    assert load_settings(None).projects == ("demo",)


def test_no_file_needs_no_toml_parser(tmp_path):
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); before = 'tomllib' in sys.modules\n"
        "from ledger.core.settings.load import load_settings\n"
        "load_settings(None); sys.exit(before != ('tomllib' in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_manual_s_example_loads_as_any_editor_saves_it(load, encoding):
    manual = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    example = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
    settings = load(example.replace("\n", "\r\n"), encoding)
    project = settings.project("Demo")
    assert project.ignore == ("*-tests",)
    assert project.labels_for("demo-slim.zip") == {"flavor": "slim"}
    assert len(expand(project.expect, "2.1", {})) == 15
    assert settings.project("other") == ProjectSettings()
    assert settings.locations_for("demo") == (
        LocationSettings(
            "github",
            "gh-release:example/demo@v{version}",
            ("*.whl",),
            ("*.txt",),
            when={"version": (">=2.0",)},
            max_age=7 * 86400,
        ),
    )


def test_a_location_may_be_limited_to_projects(load):
    settings = load('[location.a]\nsource = "dist"\nindex = "http://i/"\nprojects = "Demo_Kit"')
    assert [location.index for location in settings.locations_for("demo.kit")] == ["http://i/"]
    assert settings.locations_for("other") == ()


def test_patterns_give_axes_in_the_ledger_s_spelling(load):
    project = load("[project.a]\npatterns = ['@(?P<arch>\\w+)(?P<kind>!)?']").project("a")
    assert project.labels_for("tool@amd64") == {"arch": "x86_64"}
    assert project.labels_for("tool") == {}


@pytest.mark.parametrize("label", ["abi", "target", "cpu", "flavor", "cudnn", "march", "platform"])
def test_a_plausible_label_is_accepted(load, label):
    assert load(f'{BLOCK}{label} = "x"').project("demo").expect[0].axes == {label: ("x",)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[project", "not valid TOML.*"),
        ('[location.a]\nsource = "a/"\nhome = "h"', "location.a.home .* to the top of the file"),
        ('[project.demo]\nhome = "h"', "project.demo.home .* to the top of the file"),
        ("[projects.demo]", "projects is not a setting. Did you mean project"),
        ('[project]\nignore = "a"', r"project.ignore belongs to no project"),
        ('[project.demo]\nignor = "a"', "project.demo.ignor .* Did you mean ignore"),
        ("[project.demo]\nignore = []", "ignore is an empty list"),
        ("[project.a_b]\n[project.A-b]", "names a-b a second time"),
        ('[project.demo.expect]\nos = "linux"', r"headed \[\[project.demo.expect\]\]"),
        ("[project.demo]\npatterns = '('", "no regular expression"),
        ("[project.demo]\npatterns = 'a'", "names no label"),
        ("[project.demo]\npatterns = '(?P<pyhton>a)'", "Did you mean python"),
        (BLOCK, "has no axis"),
        (LINUX + BLOCK + "python = 3.10", r"expect\[2\].python is the number 3.1,"),
        (BLOCK + "cuda = [12]", "cuda must be text"),
        (BLOCK + "python = []", "python is an empty list"),
        (BLOCK + 'pyhton = "3.12"', "pyhton is no axis. Did you mean python"),
        (BLOCK + 'OS = "linux"', "Did you mean os"),
        (BLOCK + 'archs = "i686"', "Did you mean arch"),
        (LINUX + 'wehn = { version = ">=1" }', "Did you mean when"),
        (LINUX + 'version = ">=1"', "Write when"),
        (LINUX + 'ignore = "*.txt"', "Move it up"),
        (BLOCK + 'arch = "amd64"', 'arch is "amd64".* Did you mean "x86_64"'),
        (BLOCK + 'os = "windwos"', 'Did you mean "windows"'),
        (BLOCK + 'arch = "\uff41\uff52\uff4d"', 'Did you mean "arm"'),
        (BLOCK + 'python = "cp312"', 'Did you mean "3.12"'),
        (BLOCK + 'python = ">=3.12"', "values match exactly"),
        (BLOCK + 'name = "a-{verison}"', "Did you mean version"),
        (LINUX + 'when = ">=1"', "when must be a table"),
        (LINUX + 'when = { version = "=>1" }', "when.version .* no specifier"),
        (LINUX + 'when = { version = "==1.0rc1" }', "no specifier of release numbers"),
        (LINUX + 'when = { version = "1.*" }', "compared as plain text"),
        (LINUX + 'when = { os = "linx" }', "could never hold. Did you mean linux"),
        ("[location.a]", "location.a has no source"),
        ('[location.a]\nsource = "x/{verison}/"', "Did you mean version"),
        ('[location.a]\nsource = "x"\nincludes = "a"', "Did you mean include"),
        (LINUX + '[location.a]\nsource = "x"\nprojects = "dmeo"', "Did you mean demo"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(LedgerError, match=rf"ledger\.toml.*{message}"):
        load(text)


@pytest.mark.parametrize("line", ['forbid = "*.pem"', 'allow = "program"', 'floor.glibc = "2.17"'])
def test_a_rule_below_an_expect_block_is_no_axis(load, line):
    with pytest.raises(LedgerError, match=r"Move it up, under \[project\.NAME\]"):
        load(LINUX + line)


@pytest.mark.parametrize(
    "glob", ["*.{pem,key}", "*.pem, *.key", "*.pem *.key", "*.pem ", r"tests\*", "!keep.pem"]
)
def test_a_glob_that_would_forbid_nothing_is_refused(load, glob):
    with pytest.raises(LedgerError, match="would forbid nothing"):
        load(f"[project.demo]\nforbid = ['{glob}']")


def test_a_forbidden_name_may_hold_a_space_or_the_version(load):
    settings = load('[project.demo]\nforbid = ["My Notes/*", "demo-{version}/a,b"]')
    assert settings.project("demo").forbid == ("My Notes/*", "demo-{version}/a,b")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('home =\xa0"a"', "NO-BREAK SPACE"),
        ("home = \u201ca\u201d", "LEFT DOUBLE QUOTATION MARK"),
        ('home = "a"\r[project.demo]', "carriage return"),
    ],
)
def test_a_character_that_is_hard_to_see_is_named(load, line, cause):
    with pytest.raises(LedgerError, match=f"line 2.*{cause}"):
        load(f"# Settings\r\n{line}")
