import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.token_cost import ApiCost
from council_tui.core.providers.roster.parser import parse_roster
from council_tui.core.providers.roster.prices import describe
from council_tui.core.providers.roster.proxies import ProxySetting

ADDRESS = {"base_url": "https://models.test/v1", "api_key": "sk-0123456789"}
GOOD = {"id": "good", "model": "m", **ADDRESS}
FIELDS = [*GOOD, "provider", "headers", "proxy", "timeout", "backups", "price", "tier", "label"]
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 2.5, 1e999, "", "x", "${KEY}", "http://[", "\x1b[2J\udc80"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=4,
)


def parse(*members, environ=None, **top):
    return parse_roster({"members": list(members), **top}, environ or {})


def connection(**fields):
    return parse(GOOD | fields).members[0].connections[0]


def test_a_member_with_no_provider_is_its_own():
    roster = parse(GOOD | {"$comment": "mine", "base_url": "https://models.test/v1//"})
    [member], [own] = roster.members, roster.members[0].connections
    assert (member.key, member.label, member.problem, roster.warnings) == (
        "good/m",
        "good",
        None,
        (),
    )
    assert (own.base_url, own.timeout, own.retries) == (ADDRESS["base_url"], 180, 2)
    assert ADDRESS["api_key"] not in repr(roster)


def test_letter_case_and_quoted_values_change_nothing():
    member = {"id": "a", "provider": "acme", "model": "M", "tier": "fast", "vision": False}
    member |= {"max_tokens": 99, "price": {"input": 1.5, "cache_read": 0}}
    typed = {"ID": "a ", "Provider": "ACME", "Model": " M", "Tier": "Fast", "vision": "OFF"}
    typed |= {"maxTokens": "99", "Price": {"Input": "1.5", "CacheRead": "0"}}
    provider = {
        "BASE_URL": ADDRESS["base_url"],
        "apiKey": ADDRESS["api_key"],
        "Format": "Anthropic",
    }
    roster = parse_roster({"Providers": {"acme": provider}, "MEMBERS": [typed]}, {})
    assert roster == parse(member, providers={"acme": ADDRESS | {"format": "anthropic"}})
    assert roster.members[0].price == ApiCost(input_per_million=1.5, cache_read_per_million=0)


def test_a_setting_comes_from_the_member_its_provider_the_top_and_then_a_variable():
    provider = ADDRESS | {"timeout": 2, "retries": 2, "headers": {"a": "1"}}
    roster = parse(
        {"id": "a", "provider": "p", "model": "m", "timeout": 1, "headers": {"b": "${B}"}},
        providers={"p": provider},
        **{"retries": 3, "retry_backoff": 3},
        environ={"COUNCIL_RETRY_BACKOFF": "4", "COUNCIL_PROXY": "direct", "B": "2"},
    )
    own = roster.members[0].connections[0]
    assert (own.timeout, own.retries, own.retry_backoff, own.headers) == (1, 2, 3, {"b": "2"})
    assert own.proxy == ProxySetting(from_environment=False)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"api_key": "${ACME_KEY}"}, "no api_key; set the variable ACME_KEY"),
        ({"model": "", "base_url": None}, "no base_url or model"),
        ({"base_url": "models.test/v1"}, "starts with http"),
        ({"base_url": "http://models.test:99999"}, "starts with http"),
        ({"api_key": "sk-\u200bpasted"}, "paste them again"),
        ({"headers": {"X Name": "a"}}, "paste them again"),
        ({"headers": "[" * 5000}, "headers"),
        ({"retries": 6}, "retries"),
        ({"timeout": "3 min"}, "timeout"),
        ({"tier": "best"}, "'strong', 'standard' or 'fast'"),
        ({"price": {"input": -1}}, "price.input"),
        ({"proxy": "ftp://proxy.test"}, "proxy must be"),
        ({"dialect": {"echo": True}}, "dialect.echo"),
        ({"provider": "absent"}, 'no provider named "absent"'),
        ({"provider": "p"}, "also sets api_key, base_url"),
        ({"enabled": "no"}, "disabled"),
    ],
)
def test_a_fault_costs_only_its_member_and_names_its_cause(fields, cause):
    bad, good = parse(GOOD | {"id": "bad"} | fields, GOOD, providers={"p": ADDRESS}).members
    assert cause in bad.problem and good.problem is None


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3))
def test_no_value_in_one_member_troubles_another_or_reaches_the_screen_raw(fields):
    roster = parse(GOOD | {"id": "odd"} | fields, GOOD)
    assert roster.member("good/m").problem is None
    shown = [f"{each.key}{each.label}{each.problem}" for each in roster.members]
    assert "".join([*shown, *roster.warnings]).isprintable()


def test_what_is_skipped_or_guessed_is_warned_of():
    odd = GOOD | {"colour": 1, "format": "grpc", "price": {"inptu": 1}, "LABEL": "a", "label": "b"}
    roster = parse({"model": "m"}, GOOD, odd, "text")
    said = "\n".join(roster.warnings)
    for part in ("1 has no id", '"colour"', '"grpc"', '"inptu"', "label twice", "the id good"):
        assert part in said
    [member] = roster.members
    assert (member.label, member.price, member.connections[0].format) == ("b", None, "openai")


def test_a_roster_of_the_wrong_shape_is_refused():
    with pytest.raises(ConfigError, match='"members" an array'):
        parse_roster({"members": {"id": "a"}}, {})


@pytest.mark.parametrize("url", ["http://localhost:1", "http://127.0.0.2:1", "http://[::1]:1"])
def test_a_loopback_server_needs_no_key(url):
    assert connection(base_url=url, api_key="").problem is None


def test_a_backup_inherits_how_to_ask_and_never_where_or_with_what_key():
    seat = GOOD | {"temperature": 0.5, "timeout": 9, "headers": {"a": "1"}, "proxy": "off"}
    backups = [{"provider": "p", "label": "x"}, {"base_url": "https://other.test"}, {}, {}, {}]
    provider = {"base_url": "https://p.test", "api_key": "-", "timeout": 7}
    roster = parse(seat | {"backups": backups}, providers={"p": provider})
    _, first, second, *rest = roster.members[0].connections
    assert (first.model, first.temperature, first.timeout, first.problem) == ("m", 0.5, 7, None)
    assert (first.api_key, first.headers, first.proxy) == ("", {}, ProxySetting())
    assert "no api_key" in second.problem and len(rest) == 2
    assert "at most 4" in roster.warnings[0] and '"label"' in roster.warnings[1]


@pytest.mark.parametrize(
    ("value", "proxy"),
    [
        (False, ProxySetting(from_environment=False)),
        ("Direct", ProxySetting(from_environment=False)),
        (None, ProxySetting()),
        (True, ProxySetting()),
        ("proxy.test:8080", ProxySetting("http://proxy.test:8080")),
        ("SOCKS5H://Me:Pw@proxy.test", ProxySetting("socks5h://Me:Pw@proxy.test")),
    ],
)
def test_a_members_proxy_overrides_the_top_level(value, proxy):
    roster = parse(GOOD | {"proxy": value}, proxy="http://top.test")
    assert roster.members[0].connections[0].proxy == proxy


def test_every_secret_is_known_even_if_nothing_uses_it():
    unused = {"api_key": "${TOKEN}", "proxy": "http://me:proxy-pass@proxy.test"}
    headers = {"Authorization": "Bearer header-token", "X-Title": "council-app"}
    shadowed = GOOD | {"api_key": "sk-shadowed", "headers": headers}
    roster = parse(shadowed, GOOD, providers={"p": unused}, environ={"TOKEN": "sk-unused-key"})
    secrets = {"sk-unused-key", "proxy-pass", "header-token", "sk-shadowed", ADDRESS["api_key"]}
    assert set(filter(None, roster.secrets)) == secrets


def test_a_disabled_member_does_not_hide_another_with_its_key():
    entry = {"provider": "p", "model": "m"}
    off, on = entry | {"id": "off", "enabled": False}, entry | {"id": "on"}
    roster = parse(off, on, providers={"p": ADDRESS})
    assert roster.member("p/m").id == "on"
    assert [(model.key, model.available) for model in describe(roster)] == [("p/m", True)]


def test_the_price_list_fills_only_what_the_roster_leaves_out():
    vendor = GOOD | {"base_url": "https://api.openai.com/v1", "model": "gpt-4o"}
    listed, own, local, unknown = describe(
        parse(
            vendor | {"id": "a"},
            vendor | {"id": "b", "price": {"input": 7, "output": 9}},
            vendor | {"id": "c", "base_url": "http://127.0.0.1:1"},
            vendor | {"id": "d", "model": "home-made"},
        )
    )
    assert 0 < listed.api_cost.input_per_million < listed.api_cost.output_per_million
    assert own.api_cost.typical == 8 and own.context_window == listed.context_window > 0
    assert (local.api_cost, unknown.api_cost, unknown.context_window) == (None, None, None)


def test_a_local_server_whose_key_variable_is_unset_is_usable_and_warned_of():
    gateway = {"base_url": "http://localhost:4000", "api_key": "${GATEWAY_API_KEY}"}
    member = {"id": "m", "model": "m", "provider": "gateway"}
    roster = parse(member, providers={"gateway": gateway})
    assert roster.members[0].problem is None
    assert roster.warnings == ("m: the variable GATEWAY_API_KEY is not set, so no key is sent.",)
    is_set = parse(member, providers={"gateway": gateway}, environ={"GATEWAY_API_KEY": "k"})
    assert (is_set.warnings, is_set.members[0].connections[0].unset_variables) == ((), ())
