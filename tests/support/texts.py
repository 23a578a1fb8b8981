"""Text of every kind that has broken a terminal's layout."""

from hypothesis import strategies as st

WIDE = ["购物车", "，", "。", "（", "ｆｕｌｌ", "한글", "かな"]
COMBINING = ["e\u0301", "\u0301", "a\u0300\u0316\u0353", "नमस्ते", "\u200b", "\xad", "\u1100\u1161"]
EMOJI = ["🙂", "👍🏽", "👩\u200d👩\u200d👧", "❤\ufe0f", "🇨🇳", "1\ufe0f\u20e3"]
MARKUP = ["[/", "[bold]", "[/]", "\\[", "$accent", "**", "`", "```py\n", "# ", "- ", "> ", "---"]
ESCAPES = ["\x1b[2J", "\x1b[31m", "\x1b]52;c;aGk=\a", "\x1bP1\x1b\\", "\x9b1m", "\x1b", "\x00"]
ESCAPES += ["\b", "\r", "\r\n", "\t", "\u202e", "\u2028", "\x85", "\udcff"]
PLAIN = [" ", "   ", "\n", "word", "a" * 90]

hostile_text = st.lists(
    st.sampled_from([*WIDE, *COMBINING, *EMOJI, *MARKUP, *ESCAPES, *PLAIN]) | st.text(max_size=3),
    max_size=30,
).map("".join)
