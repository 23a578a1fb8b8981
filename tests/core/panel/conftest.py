import pytest

from tests.support.panels import seat


@pytest.fixture
def panel(council, roster, server):
    """With three members, whose replies say who they are and which round it is."""
    seat(roster, server)
    return council.panel
