"""Building scripts for the model stand-in."""

from council_tui.demo.stand_in.turns import Call, Turn, call


def finish(summary="Done.", status="success", **fields):
    return call("finish", status=status, summary=summary, **fields)


def in_order(*turns):
    """Each is a Turn, a Call, or a function of the request. The last one repeats."""

    def script(request):
        turn = turns[min(request.turn, len(turns) - 1)]
        turn = turn(request) if callable(turn) else turn
        return Turn("", [turn]) if isinstance(turn, Call) else turn

    return script


def by_role(writer, others=None):
    """One script for the role that can edit, and another for the rest."""
    others = others or in_order(finish("Looks right."))
    return lambda request: (writer if "edit" in request.tools else others)(request)


FIX = call("edit", path="calc.py", old_text="a - b", new_text="a + b")
ASK = call("request_decision", question="Tabs or spaces?", options=["Tabs", "Spaces"])
