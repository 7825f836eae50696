import pytest

from ledger.core.digests import Comparison, compare
from ledger.core.model import Claim


@pytest.mark.parametrize("algorithm", ["md2", "md4", "md5", "sha1"])
def test_a_broken_algorithm_proves_a_difference_and_never_agreement(algorithm):
    one, other = (Claim("demo", digests={algorithm: digit * 32}) for digit in "01")
    assert compare(one, one) is Comparison.INCOMPARABLE
    assert compare(one, other) is Comparison.DIFFER
