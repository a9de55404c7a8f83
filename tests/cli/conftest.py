import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from nngraph.cli import main


@pytest.fixture
def nngraph(tmp_path, monkeypatch):
    """Runs a command in a scratch folder, after saving `spec` as net.yaml and `data` as data.csv."""
    monkeypatch.chdir(tmp_path)

    def call(command, spec=None, data=None, status=0):
        if spec:
            Path("net.yaml").write_text(spec if isinstance(spec, str) else json.dumps(spec), "utf-8")
        if data:
            Path("data.csv").write_text(data, "utf-8")
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return call
