"""Reading a `proxy` setting, and the variables that bear on the network."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

_NETWORK_VARIABLE = re.compile(r"(?i:(HTTPS?|ALL|NO)_PROXY)|SSL_CERT_(FILE|DIR)")
_DIRECT = ("false", "direct", "none", "no", "off", "0")
_FROM_ENVIRONMENT = ("env", "environment", "system", "")


@dataclass(frozen=True)
class ProxySetting:
    url: str | None = None
    # With no `url`: whether HTTP_PROXY and its kin apply.
    from_environment: bool = True

    def __str__(self) -> str:
        if self.url:
            return f"through {masked(self.url)}"
        return "by the system's proxy settings" if self.from_environment else "directly"


def network_variables(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if _NETWORK_VARIABLE.fullmatch(name)}


def masked(url: str) -> str:
    return re.sub(r"(//[^:/@]*:).*@", r"\1***@", url)


def parse_proxy(value: object) -> tuple[ProxySetting, str | None]:
    """The setting and any warning. Raises ValueError rather than guess where traffic should go."""
    text = "" if value is None else str(value).strip()
    word = text.lower()
    if word in _DIRECT:
        return ProxySetting(from_environment=False), None
    if word in _FROM_ENVIRONMENT:
        return ProxySetting(), None
    if word == "true":
        return ProxySetting(), 'proxy true is taken as "env"'
    if re.fullmatch(r"[\w.-]+:\d{1,5}", text):
        return ProxySetting(f"http://{text}"), "a proxy with no scheme is taken as http://"
    try:
        parts = urlsplit(text)
        if parts.scheme in ("http", "https", "socks5", "socks5h") and parts.hostname:
            _ = parts.port
            return ProxySetting(parts.scheme + text[len(parts.scheme) :]), None
    except ValueError:
        pass
    raise ValueError('proxy must be an http, https or socks5 URL, "direct" or "env"')
