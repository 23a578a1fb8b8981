import pytest

from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.network import proxy_url, ssl_context
from council_tui.core.providers.roster.parser import parse_roster

PROXY, OTHER = "http://proxy.test:1", "socks5://other.test:2"


def proxy_for(url, variables, **fields):
    roster = parse_roster({"members": [{"id": "m", "base_url": url, **fields}]}, variables)
    return proxy_url(roster.members[0].connections[0])


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"HTTPS_PROXY": PROXY}, PROXY),
        ({"https_proxy": "proxy.test:1"}, PROXY),
        ({"HTTP_PROXY": PROXY}, None),
        ({"ALL_PROXY": OTHER}, OTHER),
        ({"all_proxy": OTHER, "HTTPS_PROXY": PROXY}, PROXY),
        ({"https_proxy": PROXY, "HTTPS_PROXY": OTHER}, PROXY),
        ({"https_proxy": "", "HTTPS_PROXY": PROXY, "ALL_PROXY": OTHER}, OTHER),
    ],
)
def test_the_variables_choose_a_proxy_by_scheme(variables, expected):
    assert proxy_for("https://api.models.test/v1", variables) == expected


@pytest.mark.parametrize("name", ["NO_PROXY", "no_proxy"])
@pytest.mark.parametrize(
    ("exempt", "host", "is_direct"),
    [
        ("models.test", "models.test", True),
        ("other.test, Models.Test", "me:pw@api.models.test:8443", True),
        (".models.test", "api.models.test", True),
        ("models.test", "mymodels.test", False),
        ("models.test:8443", "models.test:8443", True),
        ("models.test:8443", "models.test:9000", False),
        ("https://models.test", "models.test", True),
        ("other.test,*", "models.test", True),
        ("192.0.2.1", "192.0.2.1:8000", True),
        ("2001:db8::1", "[2001:db8::1]:8000", True),
        (" , ", "models.test", False),
    ],
)
def test_no_proxy_exempts_the_hosts_that_it_names(name, exempt, host, is_direct):
    found = proxy_for(f"https://{host}", {"HTTPS_PROXY": PROXY, name: exempt})
    assert found == (None if is_direct else PROXY)


def test_a_members_own_setting_outranks_the_variables():
    assert proxy_for("https://models.test", {"ALL_PROXY": PROXY}, proxy="direct") is None
    assert proxy_for("https://models.test", {"NO_PROXY": "*"}, proxy=OTHER) == OTHER


def test_a_missing_certificate_file_is_explained(tmp_path):
    with pytest.raises(ProviderError, match="SSL_CERT_FILE"):
        ssl_context({"SSL_CERT_FILE": str(tmp_path / "gone.pem")})
