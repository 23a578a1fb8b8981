"""The plugin that `council_results` has pytest load. PYTEST_DONT_REWRITE, as it is in memory."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_results: "Any" = sys.modules["council_results"]


def pytest_addoption() -> None:
    """Any pytest that a test starts, and xdist's workers, see the variable as the user left it."""
    others = [each for each in os.environ.pop("PYTEST_PLUGINS", "").split(",") if each != __name__]
    if any(others):
        os.environ["PYTEST_PLUGINS"] = ",".join(others)


def pytest_configure(config: "Any") -> None:
    report = _results.open_report()
    if report:
        if report.keeps_going:
            config.option.maxfail = 0
        folder = getattr(config, "rootpath", None) or config.rootdir
        config.pluginmanager.register(_Reporter(report, _results.prefix_for(str(folder))))


class _Reporter:
    def __init__(self, report: "Any", prefix: str) -> None:
        self._report, self._prefix = report, prefix
        # Of the tests under way. Each has a setup, a call and a teardown, and may have subtests.
        self._failures: dict[str, str] = {}
        self._skipped: set[str] = set()
        self._has_failed = False

    def pytest_collection_modifyitems(self, items: "Any") -> None:
        if self._report.only is not None:
            items[:] = [each for each in items if self._prefix + each.nodeid in self._report.only]

    def pytest_collectreport(self, report: "Any") -> None:
        if report.failed:
            self._report.add(self._prefix + report.nodeid, "failed", str(report.longrepr))

    def pytest_runtest_logreport(self, report: "Any") -> None:
        name = self._prefix + report.nodeid
        if report.failed:
            self._has_failed = True
            self._failures.setdefault(name, str(report.longrepr))
        elif report.skipped and not hasattr(report, "context"):
            self._skipped.add(name)
        # xdist reports a worker's crash in none of the three phases.
        if report.when not in ("setup", "call"):
            failure = self._failures.pop(name, None)
            status = "skipped" if name in self._skipped else "passed"
            self._skipped.discard(name)
            self._report.add(name, status if failure is None else "failed", failure or "")

    def pytest_sessionfinish(self, session: "Any") -> None:
        if self._report.keeps_going and session.exitstatus == 1 and self._has_failed:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        self._report.close()
