import pytest

from ledger.core.names.kinds import kind_of


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("wheel", "a-1-py3-none-any.whl dist/A.WHL"),
        ("zip", "a.zip a.Jar a.nupkg a.tar.zip"),
        ("tar", "a.tar a.tar.gz A.TAR.GZ a.tgz a.crate a.tar.bz2 a.tar.xz a.tar.zst"),
        (None, "zip tar.gz a.gz a.star.gz a.whl.metadata a.zip/readme a.tar.gz.sig"),
    ],
)
def test_the_suffix_decides(kind, names):
    assert {kind_of(name) for name in names.split()} == {kind}
