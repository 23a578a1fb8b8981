from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.key_redaction import KeyGuard

KEY = "sk-live-abcdefs"


def test_every_known_key_is_redacted_the_longest_first():
    guard = KeyGuard([KEY])
    guard.learn([f"{KEY}-extended"])
    assert guard.redact(f"{KEY}-extended, {KEY}") == "[redacted], [redacted]"


def test_a_placeholder_is_not_a_key():
    assert KeyGuard(["ollama", ""]).redact("run ollama serve") == "run ollama serve"


def test_keys_are_found_in_the_environment_even_with_a_stray_line_end():
    guard = KeyGuard(environ={"OTHER_API_KEY": f"{KEY}\r", "PATH": "/usr/local/bin"})
    assert guard.redact(f"{KEY} /usr/local/bin") == "[redacted] /usr/local/bin"


def test_a_key_with_a_highlighted_part_is_redacted():
    guard = KeyGuard([KEY])
    assert guard.redact(f"KEY=\x1b[01;31m{KEY[:3]}\x1b[m{KEY[3:]}") == "KEY=[redacted]"
    assert guard.redact("\x1b[31mno key\x1b[m") == "\x1b[31mno key\x1b[m"


def test_a_variable_exposes_a_key_by_its_name_or_its_value():
    guard = KeyGuard([KEY])
    assert guard.exposes("acme_api_key", "short")
    assert guard.exposes("ANTHROPIC_AUTH_TOKEN", "anything")
    assert guard.exposes("CURL_FLAGS", f"-H 'Bearer {KEY}'")
    assert not guard.exposes("PATH", "/usr/bin")


@given(st.lists(st.sampled_from([KEY, KEY[:6], "s", " 中 "])).map("".join), st.integers(1, 20))
def test_a_stream_is_redacted_alike_wherever_it_is_cut(text, size):
    guard, passed, held = KeyGuard([KEY]), "", ""
    for start in range(0, len(text), size):
        safe, held = guard.redact_stream(held + text[start : start + size])
        passed += safe
    assert passed + held == text.replace(KEY, "[redacted]")
    assert KEY.startswith(held)
