import pytest


@pytest.fixture
def store(make_store):
    return make_store("Europe/London", "30min")
