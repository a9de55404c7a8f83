from pathlib import Path

from nngraph import gallery


def test_examples_lists_every_entry_and_prints_one(nngraph):
    first_words = {
        line.split()[0] for line in nngraph("examples").stdout.splitlines() if line.startswith("  ")
    }
    assert first_words == set(gallery.NAMES)
    assert nngraph("examples xor").stdout == gallery.entry("xor").text


def test_new_says_what_to_type_next(nngraph):
    assert "  cd 'my work'\n  nngraph train xor.yaml\n" in nngraph("new xor 'my work'").stdout
    assert Path("my work/xor.csv").is_file()
    assert "Did you mean 'xor'?" in nngraph("new xorr", status=1).stderr
