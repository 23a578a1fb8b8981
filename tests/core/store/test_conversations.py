"""Saving a conversation as it grows and is compacted."""

import json
from dataclasses import asdict

from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.conversation import AssistantMessage, ToolCall, ToolResult, UserMessage
from council_tui.core.store.conversations import Conversations, SavingRules

TEXT = st.text(st.characters(exclude_categories=()), max_size=20)
VALUES = st.dictionaries(TEXT, st.none() | st.integers() | TEXT | st.lists(TEXT), max_size=3)
AS_IT_IS = SavingRules(1 << 20, lambda message: message, str)


@given(st.lists(st.tuples(TEXT, VALUES, st.booleans()), max_size=6))
def test_another_process_loads_what_was_last_saved(tmp_path, turns):
    writer, messages = Conversations(tmp_path).writer("exec_1", AS_IT_IS), [UserMessage("Task")]
    for text, values, compacts in turns:
        if compacts:
            messages[1:] = [UserMessage(text, is_lasting=True)]
        call = ToolCall("call", "read", values, opaque=values or None)
        messages += [AssistantMessage(text, (call,), "origin", values), ToolResult("call", text)]
        writer.save(messages)
        assert list(map(as_json, Conversations(tmp_path).load("exec_1"))) == list(
            map(as_json, messages)
        )


def as_json(message):
    return type(message), json.dumps(asdict(message))
