import pytest


@pytest.fixture(scope="session")
def compiled_engine():
    """Each install compiles its own."""
