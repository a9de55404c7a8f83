import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public():
    """The folder of public data files, which the project does not ship."""
    folder = os.environ.get("NNGRAPH_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("NNGRAPH_DATA does not name the folder of public data files")
    return Path(folder)
