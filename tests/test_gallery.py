from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import nngraph
from docs import make_gallery
from nngraph import gallery
from nngraph.spec.schema import FILE_NAME, MODELINE
from specs import make_data


def test_every_file_belongs_to_an_entry():
    used = {path.name for name in gallery.NAMES for path in gallery.entry(name).files}
    there = {path.name for suffix in ("yaml", "csv", "py") for path in gallery.FOLDER.glob(f"*.{suffix}")}
    assert {name for name in there - used if ".trained." not in name} == {"make_data.py"}


@pytest.mark.parametrize("name", gallery.NAMES)
def test_an_entry_fits_a_screen_and_its_commands_work_on_a_new_copy(name, tmp_path, monkeypatch):
    entry = gallery.entry(name)
    assert len(entry.text.splitlines()) <= 30 and "Look " in entry.comment
    monkeypatch.chdir(tmp_path)
    with threadpool_limits(1):
        for command in [f"nngraph new {name}", *entry.commands]:
            make_gallery.type_in(command)
    assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_page_is_up_to_date():
    assert make_gallery.page() == make_gallery.PAGE.read_text("utf-8"), "run python docs/make_gallery.py"
    assert {path.stem for path in make_gallery.PICTURES.iterdir()} == set(gallery.NAMES)


def test_the_data_is_what_its_script_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(make_data, "HERE", tmp_path)
    make_data.write_all()
    # A chaotic series magnifies the last bit of a power, which differs between platforms.
    for path in set(tmp_path.iterdir()) - {tmp_path / "mackey_glass.csv"}:
        assert path.read_text() == (gallery.FOLDER / path.name).read_text()


def test_a_copy_is_the_same_network_and_names_its_schema(tmp_path):
    written = gallery.copy("Perceptron-XOR", tmp_path / "a" / "b")
    assert [path.name for path in written] == ["perceptron_xor.yaml", "xor.csv", FILE_NAME]
    assert written[0].read_text("utf-8") == MODELINE + gallery.entry("perceptron_xor").text
    assert nngraph.load(written[0]).fit().missed


@pytest.mark.parametrize("changed", ["xor.yaml", "xor.csv"])
def test_a_changed_file_is_kept_and_nothing_else_is_written(changed, tmp_path):
    (tmp_path / changed).write_text("mine")
    with pytest.raises(nngraph.Error, match=f"{changed}: this file exists"):
        gallery.copy("xor", tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {changed: "mine"}


def test_entries_share_a_folder_and_their_data(tmp_path):
    for name in ("xor", "shortcut", "xor"):
        gallery.copy(name, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"xor.yaml", "shortcut.yaml", "xor.csv", FILE_NAME}


def test_mistakes_are_errors(tmp_path):
    with pytest.raises(nngraph.Error, match="Did you mean 'hopfield'"):
        gallery.entry("hopfeld")
    (tmp_path / "file").touch()
    with pytest.raises(nngraph.Error, match="cannot be made a folder"):
        gallery.copy("xor", tmp_path / "file")
