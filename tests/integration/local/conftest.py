import pytest

from tests.integration.local.pods import Pods


@pytest.fixture
def pods(kube, namespace):
    return Pods(kube, namespace)
