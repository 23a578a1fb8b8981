"""Whether a judge's rejection names a concrete fault."""

import re

from council_tui.core.domain.reports import NO_SUMMARY, Report

# A file, a line, a value or a piece of code.
_PARTICULAR = re.compile(r"\w[./_]\w|[`\"(=]|\d")
# The words of a rejection that could be said of any change.
_GENERAL = frozenset(
    """a acceptable all an and approve are at bad be better but can cannot change changes code
    concerns correct could do does doesn don enough feel feels fix good happy has have i
    implementation improve improved improvement in incorrect is isn issue issues it like look
    looks low m me might more much need needed needs no not of off overall patch poor problem
    problems quality quite ready reject rejected rejecting right s seem seems should so some
    something sure t that the there think this to too very with work wrong yet convinced
    """.split()  # noqa: SIM905
)


def is_unexplained(report: Report) -> bool:
    """Worth asking again: it rejects, with no finding and nothing particular in its summary."""
    is_bare = not (report.findings or _PARTICULAR.search(report.summary))
    return names_no_fault(report) or (report.verdict == "reject" and is_bare)


def names_no_fault(report: Report) -> bool:
    """A writer could do nothing with it."""
    said = " ".join([report.summary.replace(NO_SUMMARY, ""), *report.findings, *report.risks])
    return report.verdict == "reject" and _GENERAL.issuperset(re.findall(r"\w+", said.lower()))
