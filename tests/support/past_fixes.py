"""A project whose history has two real fixes, among commits that are no fair task."""

from council_tui.demo.stand_in.turns import call
from tests.support.proof import ADD, CODE, OLD, doing, set_up, suite
from tests.support.scripts import FIX

HALVE = "\n\ndef half(a):\n    return a / 2  # as it was really written\n"
ADDING, HALVING = "Fix the sign in add", "Add half(a), which halves a number"


def make_history(repo):
    repo.commit("Add double", {"calc.py": CODE})
    set_up(repo)
    fixed, tests = CODE.replace("a - b", "a + b"), OLD | {"add": ADD}
    message = f"{ADDING}\n\nSigned-off-by: Test user <test@localhost>"
    repo.commit(message, {"calc.py": fixed, "test_calc.py": suite(**tests)})
    repo.commit("Reword the README", {"README.md": "# A calculator\n"})
    tests["half"] = "calc.half(4) == 2"
    repo.commit(HALVING, {"calc.py": fixed + HALVE, "test_calc.py": suite(**tests)})
    tests["one"] = "calc.double(1) == 2"
    tidied = {"calc.py": f"# Sums.\n{fixed}{HALVE}", "test_calc.py": suite(**tests)}
    repo.commit("Tidy up, with a test that always passed", tidied)


def attempts(request):
    """The large model solves both. The small one fixes `add`, and for the other guts the tests."""
    if ADDING in request.said[0]:
        return doing(FIX)
    if request.model == "small":
        return doing(call("write", path="test_calc.py", content=suite(half="True")))
    return doing(call("bash", command="echo 'def half(a): return a * 0.5' >> calc.py"))
