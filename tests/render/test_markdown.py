from council_tui.core import Result
from council_tui.core.domain import events
from council_tui.core.domain.failures import FAILURE_PREFIX
from council_tui.core.domain.results import ExecutionMetadata
from council_tui.render.cells import text_of
from council_tui.render.palette import DARK, Palette
from council_tui.render.reports import result_blocks
from council_tui.render.transcript import Markdown, prose
from council_tui.render.watch import PanelStyle

TABLE = (
    "| Way | Cost | Note |\n|---|--:|---|\n| `a \\| b` | 1 | 精确 and **quick** to do |\n| c | 20 |"
)


def shown(blocks, width=40):
    rows = (row for block in blocks for row in block.rows(width, Palette(DARK)))
    return [text_of(row.segments).rstrip() for row in rows]


def test_a_table_is_drawn_in_columns():
    assert shown(prose(f"So:\n{TABLE}\n\nDone")) == [
        "So:",
        "Way    Cost  Note",
        "─────  ────  ────────────────────",
        "a | b     1  精确 and quick to do",
        "c        20",
        "",
        "Done",
    ]


def test_the_widest_column_wraps_and_rules_then_part_the_rows():
    assert shown(prose(TABLE), 27)[2:] == [
        "a | b     1  精确 and quick",
        "             to do",
        "─────  ────  ──────────────",
        "c        20",
    ]


def test_a_table_too_wide_for_its_pane_becomes_records():
    assert shown(prose(TABLE), 20)[1:5] == [
        "Way: a | b",
        "Cost: 1",
        "Note: 精确 and quick",
        "to do",
    ]


def test_no_cell_is_dropped():
    assert shown(prose("a | b\n-|-\n1 | `x | y`<br>z"))[2:] == ["1   x | y", "    z"]
    long = shown(prose("a|b\n-|-\n" + "".join(f"{n}|x\n" for n in range(250))))
    assert [row.split()[0] for row in long if "x" in row] == list(map(str, range(250)))


def test_bars_that_make_no_table_are_left_alone():
    assert shown(prose("ls | wc\n| x |\n-|-")) == ["ls | wc", "| x |", "-|-"]
    assert shown(prose("```\na|b\n-|-\n```")) == [" a|b", " -|-"]


def test_a_watcher_prints_a_streamed_table_once_it_is_whole():
    text, panel, printed = f"x | y\n{TABLE}\n\n{TABLE}", PanelStyle(3), []
    for letter in text:
        printed += shown(panel.feed([events.AssistantText(text=letter)]))
    assert printed + shown(panel.close()) == shown(prose(text))


def test_a_report_is_markdown_unless_it_quotes_an_error():
    def summary(text, **options):
        result = Result.model_construct(role="scout", model="a/b", status="success", summary=text)
        result.execution_metadata = ExecutionMetadata.model_construct()
        return shown(result_blocks(result, **options)[1:2])

    assert shown([Markdown("**Yes**\n- one", "✓")]) == ["✓ Yes", "  • one"]
    assert summary("`x`", markdown=True) == ["x"]
    assert summary("`x`") == summary(f"{FAILURE_PREFIX} `x`", markdown=True) == ["`x`"]
