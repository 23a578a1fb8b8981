"""Reports each test's result from inside the project's own Python.

It prints nothing and raises nothing. `checks/per_test/collector.py` reads what it writes.
"""

import os
import sys

# Imported by every Python in a check, so it imports the rest only when a test runner starts.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_VARIABLE = "COUNCIL_TEST_RESULTS"
_TOP = os.path.realpath(os.environ.get("COUNCIL_TEST_TOP", os.sep))
_UNITTEST_ENDINGS = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


class Report:
    """One runner's. While it is open, any runner that a test starts reports nothing."""

    def __init__(self) -> None:
        import json

        # Tests patch these, and may do so while a result is written.
        self._dumps, self._write, self._close = json.dumps, os.write, os.close
        self._folder = os.environ.pop(_VARIABLE)
        self._file, self.only = -1, None
        # No failing test is to stop the runner, or the rest of the command.
        self.keeps_going = os.path.exists(os.path.join(self._folder, "keep-going"))
        try:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            self._file = os.open(os.path.join(self._folder, "results.jsonl"), flags, 0o600)
            with open(os.path.join(self._folder, "only.json"), encoding="utf-8") as file:
                self.only = set(json.load(file))
        except (OSError, ValueError):
            pass

    def add(self, name: str, status: str, output: str = "") -> None:
        fields = {"name": name, "status": status, "output": output[-4000:]}
        line = self._dumps({**fields, "isSpared": self.keeps_going})
        try:  # noqa: SIM105
            self._write(self._file, f"{line}\n".encode())
        except OSError:
            pass

    def close(self) -> None:
        os.environ[_VARIABLE] = self._folder


def open_report() -> "Report | None":
    return Report() if os.environ.get(_VARIABLE) else None


def prefix_for(folder: str) -> str:
    """It tells the projects of a monorepo apart."""
    inner = os.path.relpath(os.path.realpath(folder), _TOP).replace(os.sep, "/")
    return "" if inner.startswith(".") else f"{inner}/"


class _Watcher:
    """It finds no module. It only learns that a runner is being imported."""

    @classmethod
    def find_spec(cls, name: str, *_: object, **__: object) -> None:
        if name == "_pytest.config" and os.environ.get(_VARIABLE):
            # Set only now, since a pytest that could not import the plugin would refuse to start.
            plugins = [os.environ.get("PYTEST_PLUGINS"), "council_pytest"]
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))
        elif name == "unittest.loader" and "unittest.case" in sys.modules:
            _UnittestRun().patch(sys.modules["unittest.result"], sys.modules["unittest.case"])


class _UnittestRun:
    def __init__(self) -> None:
        self._result: Any = None
        self._report: Any = None
        self._prefix, self._last_failed = "", None

    def patch(self, result: "Any", case: "Any") -> None:
        for method in ("startTestRun", "stopTestRun", "addSubTest", *_UNITTEST_ENDINGS):
            setattr(result.TestResult, method, self._watched(result.TestResult, method))
        if os.path.exists(os.path.join(os.environ.get(_VARIABLE, ""), "only.json")):
            run = case.TestCase.run

            def run_if_wanted(test: "Any", result: "Any" = None) -> "Any":
                only = self._report.only if result is self._result and self._report else None
                return run(test, result) if only is None or self._name(test) in only else result

            case.TestCase.run = run_if_wanted

    def _watched(self, owner: "Any", method: str) -> "Any":
        original = getattr(owner, method)

        def watched(result: "Any", *given: "Any", **named: "Any") -> "Any":
            try:  # noqa: SIM105
                self._note(method, result, *given, *named.values())
            except Exception:
                pass
            return original(result, *given, **named)

        return watched

    def _note(self, method: str, result: "Any", test: "Any" = None, *rest: "Any") -> None:
        if method == "startTestRun" and self._result is None:
            self._report, self._prefix = open_report(), prefix_for(os.getcwd())
            self._result = result if self._report else None
            if self._report and self._report.keeps_going:
                result.failfast = False
        elif result is not self._result or method == "startTestRun":
            return
        elif method == "stopTestRun":
            self._result = None
            self._report.close()
            if self._report.keeps_going:
                result.wasSuccessful = lambda: True
        elif method != "addSubTest" or rest[-1]:
            status = _UNITTEST_ENDINGS.get(method, "failed")
            # A test fails once, however many of its subtests do.
            if test is not self._last_failed:
                error = rest[-1] if status == "failed" and rest else None
                output = result._exc_info_to_string(error, test) if error else ""
                self._report.add(self._name(test), status, output)
            self._last_failed = test if status == "failed" else self._last_failed

    def _name(self, test: "Any") -> str:
        script = os.path.splitext(os.path.basename(sys.argv[0]))[0]
        return self._prefix + str(test.id()).replace("__main__.", f"{script}.", 1)


sys.meta_path.insert(0, _Watcher)
