import re
from pathlib import Path

import pytest

from nngraph import Error, limits


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = {
        name: int(value.replace(",", "")) for name, value in re.findall(r"\| `(\w+)` \| ([\d,]+) \|", page)
    }
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


def test_a_limit_admits_itself_and_names_any_excess():
    limits.check(5, 5, "things", "Use fewer.")
    with pytest.raises(Error, match=r"^size: over 10\^18 things are more than the limit of 5. Use fewer"):
        limits.check(10**5000, 5, "things", "Use fewer.", ("size",))
