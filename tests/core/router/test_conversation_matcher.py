import pytest

from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    Reply,
    ToolCall,
    ToolResult,
    UserMessage,
)
from council_tui.core.domain.token_cost import Usage
from council_tui.core.router.choose_model import decide
from council_tui.core.router.conversation_matcher import ConversationMatcher
from council_tui.core.router.relay_states import RelayStates
from council_tui.core.router.settings import RouterSettings
from council_tui.core.router.state import Classification, RouteInput, RouterTargets

SETTINGS = RouterSettings()
LINEUP = RouterTargets.of(SETTINGS, [])
SUMMARY = UserMessage("The conversation history before this point was compacted into this.")
EDIT = AssistantMessage("", [ToolCall("1", "edit", {})])
LONG = AssistantMessage("<think>Private</think>I have read the cart, and it rounds in two places.")


def recognised(home, *messages):
    """By a server that has just started."""
    return ConversationMatcher(RelayStates(home)).recognise(Conversation(messages=list(messages)))


def step(found, p):
    now = RouteInput(SETTINGS, LINEUP, LINEUP.keys, found.log, found.state, found.reason)
    return decide(now, Classification("classified", p))


def answered(home, reply, *messages):
    decision, matcher = (
        step(found := recognised(home, *messages), 1),
        ConversationMatcher(RelayStates(home)),
    )
    matcher.keep(found.log.tip, decision.state)
    return matcher.remember(
        found.log.tip, Reply(reply, Usage()), decision.model, decision.state
    ).message


def test_the_same_opening_words_begin_another_conversation(home):
    answered(home, EDIT, task := UserMessage("Fix it"))
    assert recognised(home, task).state is None


@pytest.mark.parametrize("reply", [EDIT, LONG])
def test_a_clients_compaction_keeps_the_state_and_adds_no_turn(home, reply):
    given = answered(home, reply, task := UserMessage("Fix it"))
    decision = step(recognised(home, SUMMARY, task, given), 0)
    assert (decision.reason, decision.state.turns_in_slot) == ("compaction-hold", 0)
    assert decision.model == LINEUP.complex


def test_no_shell_output_summary_or_thinking_is_for_the_classifier(home):
    messages = SUMMARY, UserMessage("One"), LONG, UserMessage("Two"), UserMessage("Ran `env`\nA=1")
    state = recognised(home, *messages).log.sample(SETTINGS, with_history=True).state
    turn = {"user": "One", "assistant": [LONG.text.partition("</think>")[2]]}
    assert state == {"current": "Two", "recentTurns": [turn], "historyPartial": True}


def test_only_a_result_that_opens_with_success_is_a_write(home):
    good = ["Successfully wrote 3 bytes", "The file a.py has been updated.", "", "OK"]
    bad = ["Found 2 occurrences in updated.ts", "Edit unsuccessful", "Denied: file not saved"]
    for text in good + bad:
        log = recognised(home, UserMessage("Go"), EDIT, ToolResult("1", text)).log
        assert log.has_write(["edit"], None) == (text in good), text
