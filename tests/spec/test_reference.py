import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_what_the_models_say():
    page = runpy.run_path(str(DOCS / "make_spec.py"))["page"]
    text = (DOCS / "spec.md").read_text(encoding="utf-8")
    assert page(text) == text, "Run `python docs/make_spec.py`."
