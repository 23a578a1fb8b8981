import pytest

from council_tui.core.checks.blind_tests import is_right_reason

TASK = "Add parse_size to the sizes module, with a strict option"


@pytest.mark.parametrize(
    ("output", "has_run", "is_right"),
    [
        ("AssertionError: 1 != 3", True, True),
        ("AttributeError: 'NoneType' object has no attribute 'strip'", True, True),
        ("TypeError: f() got an unexpected keyword argument 'strict'", True, True),
        ("TypeError: f() got an unexpected keyword argument 'exact'", True, False),
        ("AttributeError: module 'a' has no attribute 'parse_sizes'", True, False),
        ("NameError: name 'pytest' is not defined", True, False),
        ("E  fixture 'tmp' not found", True, False),
        ("TypeError: (0 , sizes.parse_size) is not a function", True, True),
        ("ImportError: cannot import name 'parse_size' from 'a'", False, True),
        ("ModuleNotFoundError: No module named 'shop.sizes'", False, True),
        ("ModuleNotFoundError: No module named 'hypothesis'", False, False),
        ("Error: Cannot find module '../lib/sizes.js'", False, True),
        ("error[E0432]: unresolved import `calc::parse_size`", False, True),
        ("./a_test.go:5:2: undefined: parseSize", False, False),
        ("SyntaxError: invalid syntax", False, False),
        ("error[E0308]: mismatched types", False, False),
    ],
)
def test_a_test_must_fail_for_want_of_what_the_task_asks(output, has_run, is_right):
    assert is_right_reason(output, TASK, has_run=has_run) == is_right
