"""The proxy that a connection goes through, and the certificates that it trusts."""

import ssl
import sys
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from urllib.parse import urlsplit

import httpx

from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.roster.members import Connection, is_loopback

# A Mac or Windows machine has settings of its own, which apply when no variable names a proxy.
_SYSTEM_PROXIES = {"darwin": "getproxies_macosx_sysconf", "win32": "getproxies_registry"}


def proxy_url(connection: Connection) -> str | None:
    setting, address = connection.proxy, urlsplit(connection.base_url)
    # A proxy elsewhere could not reach this machine's loopback.
    if setting.url or not setting.from_environment or is_loopback(connection.base_url):
        return setting.url
    proxies = _proxies_in(connection.network_variables)
    url = proxies.get(address.scheme) or proxies.get("all")
    # The standard library's matching, whose type stubs leave it out.
    is_exempt = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    for entry in proxies.get("no", "").split(","):
        # One at a time, since it knows `*` only when that stands alone.
        exempt = {"no": entry.strip().removeprefix(f"{address.scheme}://")}
        if is_exempt(connection.host, exempt) or is_exempt(address.hostname or "", exempt):
            return None
    return url if not url or "://" in url else f"http://{url}"


def _proxies_in(variables: Mapping[str, str]) -> dict[str, str]:
    """By scheme. A name in lower case outranks the others, even with a blank value."""
    ordered = sorted(variables, key=str.islower)
    named = {n[:-6].lower(): variables[n].strip() for n in ordered if n.lower().endswith("_proxy")}
    if not any(named.values()) and sys.platform in _SYSTEM_PROXIES:
        return dict(getattr(urllib.request, _SYSTEM_PROXIES[sys.platform])())
    return named


def ssl_context(variables: Mapping[str, str]) -> ssl.SSLContext:
    try:
        return _trusting(variables.get("SSL_CERT_FILE"), variables.get("SSL_CERT_DIR"))
    except OSError as error:
        raise ProviderError(
            f"The certificates cannot be loaded: {error.strerror}. Check SSL_CERT_FILE."
        ) from None


@cache
def _trusting(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Building one takes 25 ms, so all clients share it.

    Python reads SSLKEYLOGFILE from the process, and so does OpenSSL the certificates for an
    https:// proxy. Neither can be given other variables.
    """
    if file:
        return ssl.create_default_context(cafile=file)
    if folder:
        return ssl.create_default_context(capath=folder)
    return httpx.create_ssl_context(trust_env=False)


def load_networking(variables: Mapping[str, str]) -> None:
    """Blocks. httpx would load all this on the event loop, during the first request."""
    ssl_context(variables)
    for module in ("httpcore", "anyio._backends._asyncio"):
        with suppress(ImportError):
            import_module(module)
