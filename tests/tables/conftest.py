import pytest


@pytest.fixture
def file(tmp_path):
    """Saves a text as it is, and gives its path."""

    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save
