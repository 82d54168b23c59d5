import pytest
from click.testing import CliRunner

from nextfix_services.cli import main


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def nextfix():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
