"""Finding text that a model has copied almost exactly, and changing it in the file's own style."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from difflib import SequenceMatcher, get_close_matches
from itertools import islice, pairwise

from council_tui.core.domain.text import clip, encodable

# Past this, only an exact match counts.
MAX_CHARACTERS = 20_000
_MOST_PLACES = 1000
_SHOWN_LINES = 12
_BLANKS = " \t\xa0\u2002\u2003\u2009\u200a\u202f\u3000"
_BLANK = f"[{_BLANKS}]"
_UNSEEN = "[\xad\u200b\u2060\ufeff]"
_FAMILIES = ("'‘’‚‛", '"“”„‟', "-‐‑‒–—―−", ",，", ":：", ";；", "(（", ")）", "!！", "?？")
_FAMILY = {sign: family for family in _FAMILIES for sign in family}
_TOKEN = re.compile(rf"(?:{_BLANK}+|(?:[\w\u0300-\u036f]{_UNSEEN}*)+|\.\.\.|.){_UNSEEN}*")


def near_misses(text: str, old: str) -> list[tuple[int, int]]:
    """Where `old` is, if typography, spacing and indentation do not count."""
    if len(old) > MAX_CHARACTERS or not old.strip():
        return []
    # Most misses end here, which is far cheaper than the search.
    words = {word for word in re.findall(r"\w+", old) if word.isascii()}
    if any(word not in text for word in words):
        return []
    lines = [_parts(line) for line in old.split("\n")]
    bodies = ["".join(map(_pattern, _TOKEN.findall(body))) for _, body, _ in lines]
    pattern = rf"{_BLANK}*+\n{_BLANK}*+".join(bodies)
    if not any(lines[-1]):
        # The next line's indentation is not part of it, and the last line may have no end.
        pattern = pattern.removesuffix(rf"\n{_BLANK}*+") + r"(?:\n|\Z)"
    elif lines[-1][2]:
        pattern += rf"(?:{_BLANK}++|$)"
    if not lines[0][1]:
        pattern = rf"(?<!{_BLANK}){pattern}"
    elif lines[0][0]:
        pattern = rf"(?:^|(?<!{_BLANK})(?={_BLANK})){_BLANK}*+{pattern}"
    # These classes take most of the time to compile, and few files need them.
    if not re.search(f"{_UNSEEN}|[{_BLANKS[2:]}]", text):
        pattern = pattern.replace(f"{_UNSEEN}*+", "").replace(_BLANK, "[ \t]")
    # Looking ahead finds places that overlap too.
    found = re.finditer(f"(?=({pattern}))", text, re.MULTILINE)
    spans = (each.span(1) for each in islice(found, _MOST_PLACES))
    return [(_with_indentation(text, start) if lines[0][1] else start, end) for start, end in spans]


def restyled(old: str, new: str, found: str, *, starts_line: bool) -> str | None:
    """`found`, changed as `old` was into `new`. None if it is unclear how to indent that."""
    olds, news, founds = old.split("\n"), new.split("\n"), found.split("\n")
    lacks_last_end = len(founds) < len(olds)
    founds += [""] * lacks_last_end
    if (indent := _indenter(olds, founds, news, starts_line)) is None:
        return None
    reindent, fits_first = indent
    lines: list[str] = []
    for kind, a, b, c, d in SequenceMatcher(None, olds, news).get_opcodes():
        for number, line in enumerate(news[c:d], c):
            place = a + number - c if b - a == d - c else _most_alike(line, olds, a, b)
            own, body, end = _parts(line)
            if kind == "equal" and (fits_first or (place == 0) == (number == 0)):
                lines.append(founds[a + number - c])
                continue
            if place is not None:
                was, is_now = _parts(olds[place]), _parts(founds[place])
                body = _in_style(was[1], body, is_now[1])
                end = is_now[2] if end == was[2] else end
            if number == 0 and not fits_first:
                mine, theirs = _parts(olds[0])[0], _parts(founds[0])[0]
                own = theirs + own.removeprefix(mine) if own.startswith(mine) and new else own
            elif body:
                if (fitted := reindent(own)) is None:
                    return None
                own = fitted
            lines.append(own + body + end)
    return "\n".join(lines).removesuffix("\n" * lacks_last_end)


def closest_lines(text: str, old: str) -> str:
    """The part of `text` that is most like `old`, and how the two differ. Empty if none is."""
    lines, wanted = text.split("\n", 200_000), old.strip("\n").split("\n")[:200]
    places = defaultdict(list)
    for number, line in enumerate(lines):
        places[line.strip()[:200]].append(number)
    keys = [(n, key) for n, line in enumerate(wanted) if (key := line.strip()[:200])]
    votes: dict[int, float] = defaultdict(float)
    for offset, key in keys:
        for number in places.get(key, ())[:_MOST_PLACES]:
            votes[number - offset] += len(key) / len(places[key])
    missing = [each for each in keys if each[1] not in places]
    for offset, key in sorted(missing, key=lambda each: -len(each[1]))[:2]:
        words = set(re.findall(r"\w+", key))
        shared = Counter({k: len(words.intersection(re.findall(r"\w+", k))) for k in places})
        for alike in get_close_matches(key, [k for k, _ in shared.most_common(200)], 1, 0.5):
            votes[places[alike][0] - offset] += len(key) * 0.8
    if not votes:
        return ""
    start = max(0, max(votes, key=votes.__getitem__))
    there, rows = lines[start : start + len(wanted) + 2], list[str]()
    steps = SequenceMatcher(None, wanted, there, autojunk=False).get_opcodes()
    for kind, a, b, c, d in steps:
        if b == len(wanted):
            d = min(d, c + b - a)
        if kind == "equal":
            rows += [f" {start + n + 1}\t{clip(there[n], 300)}" for n in sorted({c, d - 1})]
        else:
            rows += [f"-\t{clip(line, 300)}" for line in wanted[a:b][:_SHOWN_LINES]]
            rows += [f"+{start + n + 1}\t{clip(there[n], 300)}" for n in range(c, d)[:_SHOWN_LINES]]
    shown = "\n".join(rows[: 3 * _SHOWN_LINES])
    return encodable(f"The closest lines, with - for yours and + for the file's:\n{shown}")


def _with_indentation(text: str, start: int) -> int:
    line = text.rfind("\n", 0, start) + 1
    return line if re.compile(f"{_BLANK}*").fullmatch(text, line, start) else start


def _parts(line: str) -> tuple[str, str, str]:
    """Its indentation, its body and the blanks at its end."""
    rest = line.lstrip(_BLANKS)
    body = rest.rstrip(_BLANKS)
    return line[: len(line) - len(rest)], body, rest[len(body) :]


def _pattern(token: str) -> str:
    token = re.sub(_UNSEEN, "", token)
    if not token.strip(_BLANKS):
        return f"{_BLANK}++{_UNSEEN}*+" if token else ""
    if token in ("...", "…"):
        return rf"(?:\.\.\.|…){_UNSEEN}*+"
    if token in _FAMILY:
        return f"[{re.escape(_FAMILY[token])}]{_UNSEEN}*+"
    forms = {token, unicodedata.normalize("NFC", token), unicodedata.normalize("NFD", token)}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))}){_UNSEEN}*+"


def _most_alike(line: str, olds: list[str], start: int, end: int) -> int | None:
    alike = get_close_matches(line, olds[start:end][:20], 1, 0.5) if len(line) < 1000 else []
    return olds.index(alike[0], start) if alike else None


def _in_style(old: str, new: str, found: str) -> str:
    """One line. What stays is the file's own, and new signs follow those that were misquoted."""
    olds, news, founds = (_TOKEN.findall(each) for each in (old, new, found))
    if olds == founds or len(olds) != len(founds):
        return new
    spelt = defaultdict(list)
    for mine, theirs in zip(olds, founds, strict=True):
        spelt[mine].append(theirs)
    kinds = defaultdict(set, {mine: set(theirs) for mine, theirs in spelt.items()})
    tokens, counts, seen = list[str](), Counter(news), Counter[str]()
    for kind, a, _, c, d in SequenceMatcher(None, olds, news).get_opcodes():
        for place, token in enumerate(news[c:d], c):
            before, after = "".join(news[place - 1 : place]), "".join(news[place + 1 : place + 2])
            theirs = spelt[token]
            seen[token] += 1
            # Whether a quote opens or closes depends on where it now stands.
            is_paired = token in "'\"" and len(kinds[token]) > 1 and token not in kinds[token]
            if kind == "equal" and not is_paired:
                tokens.append(founds[a + place - c])
            # A line that also has the plain sign may be code, where the two mean different things.
            elif token in _FAMILY and theirs and token not in kinds[token]:
                same_count = counts[token] == len(theirs) > 1
                tokens.append(
                    theirs[seen[token] - 1]
                    if same_count
                    else _sign(token, theirs[0], before, after)
                )
            else:
                tokens.append(token)
    return "".join(tokens)


def _sign(token: str, theirs: str, before: str, after: str) -> str:
    if token in "'\"" and theirs in "‘’“”":
        opens = not before.strip(f"{_BLANKS}([{{—")
        return _FAMILY[token][1 if opens else 2]
    # A hyphen inside a word is no dash.
    return token if token == "-" and (before + after).strip() else theirs


def _indenter(
    olds: list[str], founds: list[str], news: list[str], starts_line: bool
) -> tuple[Callable[[str], str | None], bool] | None:
    """From the model's indentation to the file's, and whether that holds for the first line."""
    pairs = [(_parts(o)[0], _parts(f)[0]) for o, f in zip(olds, founds, strict=True) if o.strip()]
    has_first = bool(olds[0].strip())
    first, rest = pairs[:has_first], pairs[has_first:]
    # A copy often begins after the first line's indentation, and is exact from there on.
    began_late = has_first and not first[0][0]
    if not starts_line or (began_late and all(mine == theirs for mine, theirs in rest)):
        attempts = [(rest, False)]
    else:
        attempts = [(pairs, True), *[(rest, False)] * began_late]
    for known, fits_first in attempts:
        levels = sorted(set(known), key=lambda pair: len(pair[0]))
        steps = [(len(b[0]) - len(a[0]), len(b[1]) - len(a[1])) for a, b in pairwise(levels)]
        if all(mine > 0 and theirs > 0 for mine, theirs in steps):
            return _by_levels(levels, steps, [_parts(n)[0] for n in news if n.strip()]), fits_first
    return None


def _by_levels(
    levels: list[tuple[str, str]], steps: list[tuple[int, int]], wanted: list[str]
) -> Callable[[str], str | None]:
    known = dict(levels)
    if all(mine == theirs for mine, theirs in levels):
        return lambda indent: indent
    my_sign = "".join([*known, *wanted])[:1]
    sign = "".join(known.values())[:1] or my_sign
    base, their_base = levels[0]
    if steps:
        my_step, their_step = steps[0]
    elif sign == my_sign:
        my_step = their_step = 1
    else:
        my_step = math.gcd(*map(len, [base, *wanted])) or 1
        their_step = 1 if sign == "\t" else len(their_base) // len(base) if base else 4

    def reindent(indent: str) -> str | None:
        more, left_over = divmod((len(indent) - len(base)) * their_step, my_step)
        width = len(their_base) + more
        return known.get(indent, None if left_over or width < 0 else sign * width)

    return reindent
