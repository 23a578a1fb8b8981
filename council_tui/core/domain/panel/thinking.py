"""Taking out the reasoning that some models write into their answer."""

import re

# A tag that stands in a sentence like a word is being talked about, as is one in code.
_MENTION = r"(?<=[ `\"'])</?think(?:ing)?>(?=[ `\"'.,])"
_CODE = r"^ *```.*?^ *```|`[^`\n]+`"
_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL
_IN_AN_ANSWER = re.compile(rf"{_CODE}|{_MENTION}|(?P<tag><(?P<closing>/?)think(?:ing)?>)", _FLAGS)
_END = re.compile(rf"{_MENTION}|(?P<tag></think(?:ing)?>)", _FLAGS)


def without_thinking(text: str) -> str:
    kept: list[str] = []
    start = 0
    while tag := _next(_IN_AN_ANSWER, text, start):
        before, start = text[start : tag.start()], tag.end()
        if tag["closing"]:
            # If it comes first, a chat template has supplied the opening tag itself.
            kept.append(before + tag[0] if kept else "")
        elif end := _next(_END, text, start):
            kept.append(before)
            start = end.end()
        else:
            # Reasoning that was cut off, unless it is in the middle of a sentence.
            is_cut_off = not before.rpartition("\n")[2].strip()
            return "".join([*kept, before, "" if is_cut_off else text[tag.start() :]]).strip()
    return "".join([*kept, text[start:]]).strip()


def _next(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    return next((each for each in pattern.finditer(text, start) if each["tag"]), None)
