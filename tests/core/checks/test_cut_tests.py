import pytest

from council_tui.core.checks.cut_tests import without_tests

PYTHON = '@parametrize(\n    "n",\n    [1, 2],\n)\ndef test_{}(n):\n    a = 1\n\n    assert a\n'
METHOD = "    def test_{}(self):\n        pass\n"
SCRIPT = '  it("{}", () => {{\n    expect(1).toBe(1);\n  }});\n'
RUST = "#[test]\nfn {}() {{\n    assert!(true);\n}}\n"
GO = "func Test{}(t *testing.T) {{\n\tt.Log(1)\n}}\n"


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    ("form", "name"),
    [
        (PYTHON, "a.py::test_b[1.5]"),
        (METHOD, "a.T.test_b"),
        (SCRIPT, "a.test.js::sums > b"),
        (RUST, "calc::tests::b"),
        (GO, "example.org/calc::Testb/negative"),
    ],
)
def test_only_the_named_test_goes(form, name, gap):
    text, wanted = (gap.join(map(form.format, names)) for names in (["a", "b", "bc"], ["a", "bc"]))
    assert without_tests(text, [name, "a.py::absent"]) == wanted
