"""A project with a real suite, whose `add` is wrong and has no test."""

import sys

from council_tui.demo.stand_in.turns import Turn, call
from tests.support.scripts import finish

CHECK = f"{sys.executable} -m unittest"
CODE = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
BREAK_DOUBLE = call("edit", path="calc.py", old_text="a * 2", new_text="a * 3")
SPECIAL_CASE = call("edit", path="calc.py", old_text="a - b", new_text="3 if a == 1 else a - b")


def suite(**assertions):
    """A test for each name, which asserts that expression."""
    tests = (f"    def test_{name}(self):\n        assert {e}\n" for name, e in assertions.items())
    return "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n" + "".join(tests)


OLD = {"double": "calc.double(2) == 4", "zero": "calc.double(0) == 0"}
ADD = "calc.add(1, 2) == 3"


def writing(path="test_calc.py", **assertions):
    return call("write", path=path, content=suite(**assertions))


A_TEST = writing(**OLD, add=ADD)


def set_up(repo, **more):
    files = {"calc.py": CODE, "test_calc.py": suite(**OLD, **more), ".gitignore": "__pycache__\n"}
    repo.commit("Tests", files)


def doing(*calls, **fields):
    """One turn, which also finishes."""
    return Turn("", [*calls, finish(**fields)])


def differences_in(comparison):
    return {test.name.rpartition("_")[2]: test.difference for test in comparison.tests}
