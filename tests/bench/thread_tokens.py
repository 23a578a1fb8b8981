"""The input tokens of a three-round job, beside a release whose follow-ups start afresh.

Run `python -m tests.bench.thread_tokens PATH_TO_THAT_RELEASES_CHECKOUT`.

The stand-in counts four bytes a token, and takes the longest start that a request shares with an
earlier one as cached. Its writer reads whichever of the files that it needs are not in its
conversation, and then makes one edit.
"""

import json
import operator
import os
import subprocess
import sys
import tempfile
from itertools import takewhile
from pathlib import Path

from council_tui.demo.stand_in.server import ModelServer
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.repos import Repo
from tests.support.scripts import finish
from tests.support.threads import cacheable

ROOT = Path(__file__).parents[2]
# Real source of a usual size, which does not change with Council.
NAMES = ["bisect", "fnmatch", "glob", "netrc", "queue", "sched", "shlex", "timeit"]
FILES = {
    f"{n}_.py": f"# file {n}\n" + Path(os.__file__).with_name(f"{n}.py").read_text() for n in NAMES
}
RECORDING = {"expertWindow": "interactive", "contentStream": "transcript", "redactToolArgs": False}


def shared_by(parts, earlier):
    return len(list(takewhile(bool, map(operator.eq, parts, earlier))))


class Counter:
    def __init__(self, needed_later):
        self.round, self._needed_later = 0, needed_later
        self.total = self.uncached = 0
        self.cache = []

    def __call__(self, request):
        parts = [json.dumps(each) for each in cacheable(request)]
        shared = max((shared_by(parts, each) for each in self.cache), default=0)
        self.cache.append(parts)
        self.total += len("".join(parts)) // 4
        self.uncached += len("".join(parts[shared:])) // 4
        seen, made = "".join(request.results), f"round{self.round}.txt"
        for name in NAMES[: self._needed_later if self.round else None]:
            if f"# file {name}" not in seen:
                return Turn("", [call("read", path=f"{name}_.py")])
        edit = call("write", path=made, content=f"A line of round {self.round}.\n" * 30)
        return Turn("", [finish() if made in seen else edit])


def measure(checkout, format, *, needed_later, recording=True, cache_lasts=True):
    counter = Counter(needed_later)
    with (
        tempfile.TemporaryDirectory() as folder,
        ModelServer(counter, ["m"], "bench-key") as server,
    ):
        root = Path(folder)
        (root / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@localhost\n")
        url = server.url if format == "anthropic" else f"{server.url}/v1"
        member = {
            "id": "m",
            "model": "m",
            "base_url": url,
            "api_key": "bench-key",
            "format": format,
        }
        (root / "roster.json").write_text(json.dumps({"members": [member | {"tier": "strong"}]}))
        settings = {"sandbox": "off", "observability": RECORDING if recording else {}}
        (root / "settings.json").write_text(json.dumps({"security": settings}))
        os.environ["HOME"] = folder
        variables = {"PATH": os.environ["PATH"], "HOME": folder, "PYTHONPATH": str(checkout)}
        variables |= {"COUNCIL_CONFIG": str(root / "roster.json")}
        variables |= {"EXPERT_COUNCIL_CONFIG": str(root / "settings.json")}
        repo, id = Repo.create(root / "project", FILES), None
        for counter.round in range(3):
            first = ["run", "Tidy these modules", "--cost-policy", "balanced"]
            words = ["follow-up", id, "Now the next part"] if id else first
            command = [sys.executable, "-m", "council_tui", "--json", *words]
            reply = json.loads(subprocess.check_output(command, cwd=repo.path, env=variables))
            assert reply["status"] == "success", reply
            id = id or reply["id"]
            counter.cache *= cache_lasts
    return counter


def main(baseline):
    subjects = {
        "the baseline": (baseline, {}),
        "Council": (ROOT, {}),
        "Council, recording off": (ROOT, {"recording": False}),
        "the baseline, cache expired": (baseline, {"cache_lasts": False}),
        "Council, cache expired": (ROOT, {"cache_lasts": False}),
    }
    for format, needed in (("anthropic", 8), ("anthropic", 2), ("openai", 8), ("responses", 8)):
        print(f"{format}; later rounds need {needed} of the {len(NAMES)} files")
        for name, (checkout, options) in subjects.items():
            if format == "anthropic" or not options:
                count = measure(checkout, format, needed_later=needed, **options)
                print(f"  {name}: {count.uncached:,} uncached of {count.total:,}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
