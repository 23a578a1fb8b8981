"""Each test's result, from what `cargo test` and `go test` print."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from council_tui.core.checks.per_test.reported import Reported
from council_tui.core.domain.check_runs import Ending

_LONGEST_LINE = 1000
_ENDINGS: Mapping[str, Ending] = {
    **dict.fromkeys(("ok", "PASS"), "passed"),
    **dict.fromkeys(("FAILED", "FAIL"), "failed"),
    **dict.fromkeys(("ignored", "SKIP"), "skipped"),
}
_CARGO_TARGET = re.compile(r" +(?:Running .*[/\\]([\w-]+)-[0-9a-f]{16}(?:\.exe)?\)?|Doc-tests \S+)")
_CARGO_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(?:, .*)?")
_CARGO_OUTPUT = re.compile(r"---- (.+) stdout ----")
_CARGO_END = re.compile(
    r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored.*"
)
_DOC_LINE = re.compile(r" ?\(line (\d{1,9})\)")
_GO_START = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S*)")
_GO_TEST = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_GO_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)\s+(?:\(cached\)|[\d.]+s|\[[a-z ]+\]).*")
_GO_NOISE = re.compile(
    r"^(?:=== (?:RUN|CONT|NAME|PAUSE) .*| *--- (?:PASS|SKIP): .*|PASS)\n", re.MULTILINE
)
_ANY_TEST = re.compile(r" \.\.\. (?:ok|FAILED|ignored)|--- (?:PASS|FAIL|SKIP): ")


def results_in(output: str) -> list[Reported]:
    lines = [line[:_LONGEST_LINE] for line in output.split("\n")]
    return [*_from_cargo(lines), *(_from_go(lines) if "=== RUN " in output else ())]


def count_in(text: str) -> int:
    """Roughly, since a line may come in two pieces."""
    return len(_ANY_TEST.findall(text))


def as_quiet_go(output: str) -> str:
    return _GO_NOISE.sub("", output) if "=== RUN " in output else output


def _from_cargo(lines: list[str]) -> list[Reported]:
    """Nothing, unless the lines add up. With `-q` or `--nocapture` they may not."""
    found, target, about = list[Reported](), "", ""
    endings, outputs = dict[str, Ending](), defaultdict[str, list[str]](list)
    for line in lines:
        if started := _CARGO_TARGET.fullmatch(line):
            target, about = f"{started[1]}::" if started[1] else "", ""
            endings.clear()
        elif heading := _CARGO_OUTPUT.fullmatch(line):
            about = heading[1]
        elif ended := _CARGO_END.fullmatch(line):
            if len(endings) != sum(map(int, ended.groups())):
                return []
            # An example in a doc comment is named by its line, which any edit above it moves.
            for name in sorted(endings, key=lambda name: [*map(int, _DOC_LINE.findall(name))]):
                said = "\n".join(outputs.pop(name, ()))
                steady = target + _DOC_LINE.sub("", name)
                found.append(Reported(name=steady, status=endings[name], output=said))
            endings, about = {}, ""
        elif about:
            about = "" if line == "failures:" else about
            outputs[about].append(line)
        elif test := _CARGO_TEST.fullmatch(line):
            endings[test[1]] = _ENDINGS[test[2]]
    return found


def _from_go(lines: list[str]) -> Iterator[Reported]:
    endings, outputs, about = dict[str, Ending](), defaultdict[str, list[str]](list), ""
    for line in lines:
        if started := _GO_START.fullmatch(line):
            about = started[1]
        elif test := _GO_TEST.fullmatch(line):
            endings[test[2]], about = _ENDINGS[test[1]], test[2] if test[1] == "FAIL" else ""
        elif package := _GO_PACKAGE.fullmatch(line):
            for name, status in endings.items():
                said = "\n".join(outputs[name])
                yield Reported(name=f"{package[2]}::{name}", status=status, output=said)
            if package[1] == "FAIL" and "failed" not in endings.values():
                # It did not build, or it crashed. The compiler's errors may have come earlier.
                errors = [each for each in lines if re.match(r"\S+\.go:\d+:", each)][:20]
                said = "\n".join([*errors, *outputs[about], line])
                yield Reported(name=package[2], status="failed", output=said)
            endings, about = {}, ""
            outputs.clear()
        else:
            outputs[about].append(line)
