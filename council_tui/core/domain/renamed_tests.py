"""Finding the tests that have gone only in name, among those that are new."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

# A test's parameters, or the number that tells namesakes apart.
_VARIANT = re.compile(r"\[.*| #\d+$", re.DOTALL)
# The end of a name that spells out the expected value, as in `test_size[1024-1 KiB]`.
_EXPECTED = re.compile(r"-[^-]*\]$| ?(=>|->|→).*", re.DOTALL)
# pytest numbers the rows whose values it cannot spell, so a new row renames those after it.
_ROW_NUMBER = re.compile(r"(?<=[a-z_])\d+(?=[-\]])")
_LIKENESS, _MOST_COMPARED = 0.75, 30


def renames(gone: Sequence[str], fresh: Mapping[str, bool]) -> Iterator[tuple[str, str]]:
    """Each old name with its new one. `fresh` says of each new test whether it needs the change.

    One that does is more likely an addition than a rename, unless its name is much the same.
    """
    left, others = dict.fromkeys(gone), dict.fromkeys(sorted(fresh, key=fresh.__getitem__))
    yield from _pairs(left, others, lambda name: _VARIANT.sub("", name))
    yield from _pairs(left, others, lambda name: _parts(name)[1])
    yield from _pairs(left, {name: None for name in others if not fresh[name]}, _place)
    proving = [name for name in others if fresh[name]][:_MOST_COMPARED]
    for old in list(left)[:_MOST_COMPARED]:
        from difflib import get_close_matches

        beside = {_parts(name)[1]: name for name in proving if _place(name) == _place(old)}
        if alike := get_close_matches(_parts(old)[1], beside, 1, _LIKENESS):
            proving.remove(beside[alike[0]])
            yield old, beside[alike[0]]


def new_expectations(gone: Iterable[str], fresh: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each old name with the new one that differs from it only in the value that it expects."""
    return _pairs(
        dict.fromkeys(gone),
        dict.fromkeys(fresh),
        lambda name: _ROW_NUMBER.sub("", _EXPECTED.sub("]", name)),
    )


def _pairs(
    gone: dict[str, None], fresh: dict[str, None], key: Callable[[str], str]
) -> Iterator[tuple[str, str]]:
    """One for one. Those that are paired are taken out."""
    by_key = defaultdict[str, list[str]](list)
    for name in reversed(fresh):
        by_key[key(name)].append(name)
    for old in list(gone):
        if alike := by_key[key(old)]:
            del gone[old], fresh[new := alike.pop()]
            yield old, new


def _parts(name: str) -> tuple[str, str]:
    """Its file or class, and its own name."""
    stem = _VARIANT.sub("", name)
    place, separator, _ = stem.rpartition("::" if "::" in stem else ".")
    return place.partition("::")[0], name[len(place + separator) :]


def _place(name: str) -> str:
    return _parts(name)[0]
