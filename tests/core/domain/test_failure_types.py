import pytest

from council_tui.core.domain.failures import classify_error, classify_summary, outage_in


@pytest.mark.parametrize(
    ("text", "outage"),
    [
        ("Allocated quota exceeded, try later", "rate-limited"),
        ("请求被限流", "rate-limited"),
        ("You exceeded your current quota", "quota-exhausted"),
        ("余额不足", "quota-exhausted"),
        ("503 Service Unavailable", "transport-unstable"),
        ("Gateway Timeout", "transport-unstable"),
        ("status: 502", "transport-unstable"),
        ("model_not_found", "unavailable"),
        ("This model has been discontinued", "unavailable"),
    ],
)
def test_an_outage_is_the_providers_failure(text, outage):
    assert (outage_in(text), classify_error(text)) == (outage, "provider_error")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("The prompt is too long for this provider", "missing_context"),
        ("The tool timed out", "timeout"),
        ("No permission to run the test", "permission_error"),
        ("Bad API key for the tool", "provider_error"),
        ("The test tool broke", "tool_call_error"),
        ("AssertionError in context", "test_failure"),
        ("Missing file", "missing_context"),
        ("Line 502 is odd", "unknown"),
    ],
)
def test_the_first_matching_rule_wins(text, kind):
    assert classify_error(text) == kind


@pytest.mark.parametrize(
    ("summary", "kind"),
    [
        ("Error: connection refused", "provider_error"),
        ("[Failure] " + "detail " * 50 + "timed out", "timeout"),
        ("The shop shows a bad gateway page under load", "reasoning_failure"),
        ("Failed to see why users get a connection error. " + "More. " * 40, "reasoning_failure"),
        ("Failed, somehow", "reasoning_failure"),
    ],
)
def test_an_experts_words_count_only_when_shaped_like_an_error(summary, kind):
    assert classify_summary(summary) == kind
