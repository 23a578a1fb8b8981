import pytest

from tests.support.routers import Judge, set_router


@pytest.fixture
def judge(roster, server):
    """The router, on `claude/large`, `claude/mid` and `open/small`, with a hosted classifier."""
    with Judge() as judge:
        set_router(roster, server, judge)
        yield judge
