import pytest

from tests.scale.seaweed import local_bucket
from tests.support import program


@pytest.fixture
def bucket(tmp_path):
    with local_bucket(program("weed"), tmp_path) as url:
        yield url
