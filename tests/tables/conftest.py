import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a file, under a name with a space and an accent."""

    def saved(content, name="años 1.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved
