"""Taking out the reasoning that some models write into their answer."""

import re

# One that follows a backtick is being talked about.
_TAG = re.compile(r"(?<!`)<(/?)think(?:ing)?>", re.IGNORECASE)


def without_thinking(text: str) -> str:
    kept: list[str] = []
    start, opened, is_first = 0, None, True
    for tag in _TAG.finditer(text):
        if not tag[1]:
            opened = tag.start() if opened is None else opened
        elif opened is not None or is_first:
            # A chat template may have supplied the opening tag itself.
            kept.append(text[start : opened or 0])
            start, opened = tag.end(), None
        is_first = False
    # An unclosed tag begins reasoning that was cut off, unless it is in the middle of a sentence.
    is_cut_off = opened is not None and not text[start:opened].rpartition("\n")[2].strip()
    return "".join([*kept, text[start : opened if is_cut_off else None]]).strip()
