"""Taking out the reasoning that some models write into their answer."""

import re

from council_tui.core.domain.conversation import TextDelta

# A tag that stands in a sentence like a word is being talked about, as is one in code.
_MENTION = r"(?<=[ `\"'])</?think(?:ing)?>(?=[ `\"'.,])"
_CODE = r"^ *```.*?^ *```|`[^`\n]+`"
_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL
_IN_AN_ANSWER = re.compile(rf"{_CODE}|{_MENTION}|(?P<tag><(?P<closing>/?)think(?:ing)?>)", _FLAGS)
_END = re.compile(rf"{_MENTION}|(?P<tag></think(?:ing)?>)", _FLAGS)
_TAG = re.compile("<(?P<closing>/?)think(?:ing)?>", re.IGNORECASE)
_TAGS = ("<think>", "<thinking>", "</think>", "</thinking>")


def without_thinking(text: str) -> str:
    if "<" not in text:
        return text.strip()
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


class ThinkingSplitter:
    """Tells reasoning from answer in one streamed reply, wherever the pieces cut a tag."""

    def __init__(self) -> None:
        self._held, self._last = "", "\n"
        self._is_inside = self._has_answered = False

    def feed(self, text: str) -> list[TextDelta]:
        text, found = self._held + text, list[TextDelta]()
        while tag := _TAG.search(text):
            found += self._take(text[: tag.start()])
            text = text[tag.end() :]
            if tag["closing"] and (self._is_inside or self._last not in " `\"'"):
                self._is_inside = False
            elif not (tag["closing"] or self._is_inside or self._has_answered):
                self._is_inside = True
            else:
                found += self._take(tag[0])
        start = text.rfind("<")
        is_begun = start >= 0 and any(each.startswith(text[start:].lower()) for each in _TAGS)
        self._held = text[start:] if is_begun else ""
        return found + self._take(text.removesuffix(self._held))

    def rest(self) -> list[TextDelta]:
        return self._take(self._held)

    def _take(self, text: str) -> list[TextDelta]:
        if text:
            self._last = text[-1]
            self._has_answered |= not self._is_inside and not text.isspace()
        return [TextDelta(text, self._is_inside)] if text else []
