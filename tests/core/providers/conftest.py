import pytest

from tests.support.wires import Caller


@pytest.fixture
def chat(server):
    return Caller(server, "openai")


@pytest.fixture
def messages(server):
    return Caller(server, "anthropic")


@pytest.fixture
def responses(server):
    return Caller(server, "responses")


@pytest.fixture(params=["openai", "responses", "anthropic"])
def either(server, request):
    return Caller(server, request.param)
