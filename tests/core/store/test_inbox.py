from concurrent.futures import ThreadPoolExecutor

import pytest

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.interactions import Answer
from council_tui.core.store.inbox import Inbox


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def choice(text):
    return Answer(kind="decision", choice=str(text))


def test_exactly_one_of_many_answers_wins(folder):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: Inbox(folder).answer(1, choice(n)), range(16)))
    assert won.count(True) == 1
    assert Inbox(folder).answer_to(1) == choice(won.index(True))
    assert [path.name for path in folder.iterdir()] == ["answer-1"]


def test_a_late_answer_reaches_neither_its_round_nor_the_next(folder):
    inbox = Inbox(folder)
    assert inbox.answer(1, None)
    assert not inbox.answer(1, choice("late"))
    assert (inbox.answer_to(1), inbox.answer_to(2)) == (None, None)


def test_a_damaged_answer_is_no_answer(folder):
    (folder / "answer-1").write_bytes(b'{"kind": "\xff')
    assert Inbox(folder).answer_to(1) is None


def test_steering_arrives_once_and_in_order(folder):
    inbox, texts = Inbox(folder), ["先做这个\r\n", "then this", "and this"]
    for text in texts:
        inbox.steer(text)
    assert inbox.has_steering() and inbox.take_steering() == texts
    assert not inbox.has_steering()


def test_the_first_abort_stands_even_with_no_reason(folder):
    inbox = Inbox(folder)
    assert inbox.abort_reason() is None
    inbox.abort("")
    inbox.abort("second")
    assert inbox.abort_reason() == ""


def test_a_deleted_inbox_is_empty_to_its_owner_and_an_error_to_a_sender(folder):
    folder.rmdir()
    inbox = Inbox(folder)
    assert (inbox.take_steering(), inbox.abort_reason()) == ([], None)
    with pytest.raises(CouncilError, match="cannot use"):
        inbox.steer("hello")
