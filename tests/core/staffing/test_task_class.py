import pytest

from council_tui.core.domain.config import TaskClassification
from council_tui.core.domain.roles import ROLES
from council_tui.core.staffing.task_class import classify_task, seems_untestable, team_for


@pytest.mark.parametrize(
    ("task", "task_class"),
    [
        ("Rename foo_bar to baz", "tiny"),
        ("Add a prefix to the debugger", "tiny"),
        ("word " * 8, "tiny"),
        ("word " * 9, "normal"),
        ("word " * 34, "normal"),
        ("word " * 35, "complex-feature"),
        ("字" * 18, "tiny"),
        ("あ" * 19, "normal"),
        ("한" * 60, "complex-feature"),
        ("Implement login", "normal"),
        ("ＦＩＸ it", "normal"),
        ("请fix一下", "normal"),
        ("Fix the race and the deadlock", "normal"),
        ("Fix the distributed deadlock", "complex-debugging"),
        ("修复分布式死锁", "complex-debugging"),
        ("A cross service refactor", "complex-feature"),
        ("Fix the architecture bug", "architecture"),
        ("Hold two design reviews", "architecture"),
        ("评估架构", "architecture"),
    ],
)
def test_the_words_of_a_task_give_its_class(task, task_class):
    assert classify_task(task, TaskClassification()) == task_class


def test_the_thresholds_can_be_configured():
    limits = TaskClassification(complex_signal_threshold=1, tiny_max_words=1)
    assert classify_task("Refactor it", limits) == "complex-feature"
    assert classify_task("Rename it", limits) == "normal"


@pytest.mark.parametrize(
    ("task_class", "limit", "seated", "dropped"),
    [
        ("tiny", 8, "worker", ""),
        ("normal", 1, "worker", "verifier"),
        ("normal", 4, "worker verifier", ""),
        ("architecture", 1, "oracle", "reviewer"),
        ("architecture", 3, "oracle reviewer", ""),
        ("complex-debugging", 2, "debugger verifier", "scout oracle"),
        ("complex-debugging", 3, "scout debugger verifier", "oracle"),
        ("complex-debugging", 8, "scout debugger oracle verifier", ""),
        ("complex-feature", 1, "worker", "planner reviewer verifier"),
        ("complex-feature", 3, "planner worker verifier", "reviewer"),
        ("complex-feature", 4, "planner worker reviewer verifier", ""),
    ],
)
def test_the_limit_decides_who_sits(task_class, limit, seated, dropped):
    names = [" ".join(ROLES[role].short for role in roles) for roles in team_for(task_class, limit)]
    assert names == [seated, dropped]


@pytest.mark.parametrize(
    "task",
    [
        "Document upload fails for PDFs over 10MB",
        "Rename dialog crashes on an empty name",
        "Fix the docs endpoint returning 500",
        "Add a spelling checker",
        "Refactor the parser and fix the off-by-one",
    ],
)
def test_an_opening_word_alone_does_not_make_a_task_untestable(task):
    assert not seems_untestable(task)
