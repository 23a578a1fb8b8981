"""What a failed request means: whether to retry, and what the user can do."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.failures import FailureType, Outage, is_overflow, outage_in
from council_tui.core.domain.record import now
from council_tui.core.domain.text import one_line

_RETRIED_STATUSES = {408, 409, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529}
# Whatever is in front of the model gave up waiting, and the model may have gone on.
_GATEWAY_TIMEOUTS = (504, 524)
MALFORMED = (400, 422)
_ADVICE = {
    401: "The key was refused. Check this model's key (api_key).",
    402: "The account is out of credit. Top it up or choose another model.",
    403: "This key may not use this model. Check the api_key and its plan.",
    404: "Check this model's URL (base_url), format and name.",
    407: "The proxy wants a user name and password. Check this model's proxy setting.",
    429: "The provider is throttling requests. Wait, or choose another model.",
}
_STATUS_OF_TYPE = {
    "overloaded_error": 529,
    "rate_limit_error": 429,
    "api_error": 500,
    "server_error": 500,
    "rate_limit_exceeded": 429,
    "insufficient_quota": 402,
}
# How Anthropic, OpenAI and Zhipu say it, which the general wording does not cover.
_NO_FUNDS = re.compile(
    r"credit.balance.(is too low|exhausted)|(spend|usage)_limit_(exceeded|reached)"
    r'|specified API usage limits|"code": ?"?1113\b'
)
_REASONING_REFUSED = re.compile(r"reasoning.effort|support thinking|\bthinking\b.* support")
# Gemini puts its Retry-After in the body.
_STATED_DELAY = re.compile(r'"retryDelay": ?"(\d+(?:\.\d+)?)s"')


class ProviderError(CouncilError):
    """A model could not be reached, or its reply could not be used."""

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = False,
        retry_after: float | None = None,
        failure_type: FailureType = "provider_error",
        status: int | None = None,
        outage: Outage | None = None,
        sent: bool = True,
        body: str = "",
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.failure_type = failure_type
        self.status = status
        self.outage = outage
        # The whole of the provider's answer, of which the message has only the gist.
        self.body = body
        # False if the request is known not to have reached a model, which then cost nothing.
        self.sent = sent and status in (None, *_GATEWAY_TIMEOUTS)


class ReportedError(Exception):
    """An error object inside a reply whose status was 200. Its words are not yet redacted."""


def http_error(status: int, headers: Mapping[str, str], body: str) -> ProviderError:
    """The body outranks the status: providers report an empty balance as 400, 429 or 500."""
    said = f"HTTP {status}: {_explanation(body)}"
    # The raw body has the error's code, and may have its words only as escapes.
    body = f"{body}\n{_explanation(body)}"
    if status != 429 and is_overflow(body):
        return overflow(said, status)
    wait = _retry_after(headers, body)
    if _lacks_funds(body, wait):
        return ProviderError(f"{said} {_ADVICE[402]}", status=status, outage="quota-exhausted")
    told = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
    retryable = status in _RETRIED_STATUSES if told is None else told
    message, outage = f"{said} {_advice(status, body)}", _outage(status, body)
    return ProviderError(
        message, retryable=retryable, retry_after=wait, status=status, outage=outage, body=body
    )


def embedded_error(error: object, redact: Callable[[str], str]) -> ProviderError:
    fields = error if isinstance(error, dict) else {}
    code, body = str(fields.get("code")), redact(json.dumps({"error": error}, ensure_ascii=False))
    status = int(code) if len(code) == 3 and code.isdecimal() else None
    if (
        status := status
        or _STATUS_OF_TYPE.get(code)
        or _STATUS_OF_TYPE.get(str(fields.get("type")))
    ):
        return http_error(status, {}, body)
    said = f"The provider reported an error: {_explanation(body)}"
    if _lacks_funds(body):
        return ProviderError(f"{said} {_ADVICE[402]}", outage="quota-exhausted", sent=False)
    passing = outage_in(body) in ("rate-limited", "transport-unstable")
    if is_overflow(body) and not passing:
        return overflow(said)
    return ProviderError(
        f"{said} {_advice(500)}", retryable=passing, outage=outage_in(body), sent=False
    )


def overflow(said: str = "The model stopped early.", status: int | None = None) -> ProviderError:
    advice = "The conversation outgrew this model's window. Use a larger model or a smaller task."
    return ProviderError(f"{said} {advice}", failure_type="missing_context", status=status)


def refused() -> ProviderError:
    return ProviderError("The model refused the request. Reword it or use another model.")


def filtered() -> ProviderError:
    return ProviderError("A content filter stopped the reply. Reword the task.")


def _lacks_funds(body: str, wait: float | None = None) -> bool:
    """Gemini words a throttle as a quota, so a stated wait outranks mere words, but not a code."""
    is_quota = outage_in(body) == "quota-exhausted"
    return bool(_NO_FUNDS.search(body)) or (
        is_quota and (wait is None or "insufficient_quota" in body)
    )


def _outage(status: int, body: str) -> Outage | None:
    if status == 402:
        return "quota-exhausted"
    if status == 429:
        # An empty balance has been ruled out by now.
        return "rate-limited"
    is_unstable = status >= 500 and status in _RETRIED_STATUSES
    return outage_in(body) or ("transport-unstable" if is_unstable else None)


def _advice(status: int, body: str = "") -> str:
    if status in MALFORMED and _REASONING_REFUSED.search(body):
        return 'If it takes no reasoning level, set "reasoning": false for it in the roster.'
    if status in _ADVICE:
        return _ADVICE[status]
    if status >= 500 or status in _RETRIED_STATUSES:
        return "Try again later, or choose another model."
    return "Check this model's settings in the roster." if status >= 400 else _ADVICE[404]


def _explanation(body: str) -> str:
    if body.lstrip()[:9].lower().startswith(("<!doctype", "<html")):
        return "the reply is a web page, not an API's."
    text = body
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        data = json.loads(body)
        error = (data[0] if isinstance(data, list) else data)["error"]
        text = error if isinstance(error, str) else str(error["message"])
    return (one_line(text, 500) or "no explanation").rstrip(".") + "."


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        return max(0.0, (parsedate_to_datetime(headers["retry-after"]) - now()).total_seconds())
    stated = _STATED_DELAY.search(body)
    return float(stated[1]) if stated else None
