import pytest

from nl2sql_kit import read_table


@pytest.fixture
def read(tmp_path):
    def from_text(content, **options):
        (tmp_path / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "table.csv", **options)

    return from_text
