import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import ConfigError
from council_tui.mcp.admission import Admission, networks_in, origins_in

OFFICE = Admission(
    networks_in("10.1.0.0/16, 192.0.2.7  fd00::/8", ""),
    networks_in("LOOPBACK,172.16.0.1", ""),
    origins_in("https://App.example/"),
)


@pytest.mark.parametrize(
    ("peer", "forwarded", "is_admitted"),
    [
        ("::1", [], True),
        ("::ffff:10.1.2.3", [], True),
        ("10.2.0.1", [], False),
        ("10.2.0.1", ["10.1.0.1"], False),
        ("10.1.0.1", ["nonsense"], True),
        ("127.0.0.1", ["192.0.2.8"], False),
        ("127.0.0.1", ["192.0.2.8", "192.0.2.7, 172.16.0.1"], True),
        ("127.0.0.1", ["192.0.2.7", "192.0.2.8"], False),
        ("127.0.0.1", ["192.0.2.7, unknown"], False),
        ("172.16.0.1", ["127.0.0.1"], False),
        ("", [], False),
    ],
)
def test_who_is_admitted(peer, forwarded, is_admitted):
    assert (OFFICE.objection(peer, forwarded, []) is None) == is_admitted


@given(st.lists(st.ip_addresses().map(str) | st.sampled_from(["10.1.0.1", "::1"]) | st.text()))
def test_nothing_that_a_stranger_claims_gets_it_past_a_proxy(claims):
    assert OFFICE.objection("127.0.0.1", [*claims, "198.51.100.9"], [])
    assert OFFICE.objection("198.51.100.9", claims, [])


def test_an_origin_has_to_be_listed():
    assert OFFICE.objection("::1", [], ["https://app.example"]) is None
    for origin in (
        "null",
        "",
        "https://app.example.evil",
        "http://app.example",
        "http://localhost",
    ):
        assert "--allow-origin" in OFFICE.objection("::1", [], [origin])


def test_a_bad_entry_is_named():
    with pytest.raises(ConfigError, match=r"--allow has 10\.0\.0\.0/33"):
        networks_in("private 10.0.0.0/33", "--allow")
    with pytest.raises(ConfigError, match=r"--allow-origin has \*"):
        origins_in("*")
