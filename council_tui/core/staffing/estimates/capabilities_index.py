"""Finding a roster's model in the Epoch Capabilities Index, however its provider spells it."""

import csv
import re
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY = "(?P<month>0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])"
# Each way to write a date, and whether it is a snapshot's. A year and a month name a new model.
_DATES = (
    (rf"20\d\d-?{_MONTH}-?{_DAY}", True),
    (rf"{_MONTH}-(?:20\d\d|{_DAY})", True),
    (rf"{_MONTH}(?P<day>{_DAY})", True),
    (rf"2\d{_MONTH}", False),
    (rf"(?P<month>{'|'.join(_MONTHS)}) 20\d\d", False),
)
_REGION = r"^(?:us|us-gov|eu|au|jp|apac|global)\."
_MAKER = r"^[a-z]+\.(?=[a-z])|^(?:anthropic|databricks|google|openai|xai|zai)-|(?<=^deepseek)-chat"
_SERVING = r"-v?\d+:\d+$|-v1$|\[1m\]$|\(hosted.*\)$"
# Words that say how a model is served, and not which model it is.
_INCIDENTAL = {"latest", "free", "cloud", "nitro", "floor", "exacto", "maas", "instruct", "it"}
_INCIDENTAL |= {"reasoning", "reasoner"}
# These makers release the model itself under such a word. For others it is an earlier model.
_STAGES, _STAGED = {"preview", "exp", "beta"}, {"gemini", "qwen", "kimi", "grok"}


class Listing(NamedTuple):
    name: str
    score: float


class _Name(NamedTuple):
    """The words are in no order, as `claude-4-opus` is `Claude Opus 4`. The numbers keep theirs."""

    words: tuple[str, ...]
    numbers: tuple[str, ...]

    def without_stage(self) -> "_Name":
        stages = _STAGES if _STAGED.intersection(self.words) else ()
        return self._replace(words=tuple(word for word in self.words if word not in stages))


class _Date(NamedTuple):
    month: int
    is_a_snapshot: bool
    # Only where the date is a revision's number, such as 0731.
    day: str | None


@lru_cache(maxsize=4096)
def listing_of(model_id: str) -> Listing | None:
    """None unless it is that very model. A size, a variant or a revision of one is another."""
    bare = re.sub(_REGION, "", model_id.strip().lower().rpartition("/")[2])
    for spelling in (bare, re.sub(_MAKER, "", bare)):
        name, date = _parse(spelling)
        if releases := _index().get(name.without_stage()):
            return _release(releases, date)
    return None


def _release(releases: dict[_Date | None, Listing], date: _Date | None) -> Listing | None:
    """With no date, it is the undated one, or else the latest."""
    if date is None:
        return releases.get(None) or releases[max(filter(None, releases), key=lambda d: d.month)]
    if date.is_a_snapshot and list(releases) == [None]:
        return releases[None]
    for own, listing in releases.items():
        if own and own.month == date.month and (own.day == date.day or not (own.day and date.day)):
            return listing
    return None


def _parse(text: str) -> tuple[_Name, _Date | None]:
    text, date = re.sub(_SERVING, "", text), None
    for pattern, is_a_snapshot in _DATES:
        if found := re.search(rf"(?<![a-z\d.])(?:{pattern})(?![a-z\d.])", text):
            month = found["month"]
            number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
            date = _Date(number, is_a_snapshot, found.groupdict().get("day"))
            text = text[: found.start()] + text[found.end() :]
            break
    # One provider writes a point as `p`, and version 4.0 is version 4.
    text = re.sub(r"(?<=\d)[.-]0(?![a-z\d])", "", re.sub(r"(?<=\d)p(?=\d)", ".", text))
    words = sorted(word for word in re.findall(r"[^\W\d_]+", text) if word not in _INCIDENTAL)
    return _Name(tuple(words), tuple(re.findall(r"\d+", text))), date


@cache
def _index() -> dict[_Name, dict[_Date | None, Listing]]:
    lines = files(__package__).joinpath("capabilities-index.csv").read_text("utf-8").splitlines()
    index: dict[_Name, dict[_Date | None, Listing]] = defaultdict(dict)
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        name, date = _parse(row["model"].lower())
        releases = index[name.without_stage()]
        releases[date] = Listing(row["model"], float(row["eci"]))
    return dict(index)
