"""Events, results and diffs as rows of terminal cells. Nothing here knows about Textual."""
