from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from loadkin.meters.store import Store
from tests.service.broker import Broker
from tests.service.processes import Service


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def admin(broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as client:
        yield client


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    store = Store.create(tmp_path_factory.mktemp("store"), "Europe/London")
    with Service(store, "--no-triggers") as running:
        running.store = store
        yield running
