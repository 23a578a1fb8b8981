"""A repository, an endpoint and a scratch home, and what a program costs there."""

import json
import os
import re
import resource
import select
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.bench.engine.endpoint import FILES, text_of
from tests.support.repos import Repo
from tests.support.settings import configure

HERE = Path(__file__).parent
MODELS = ("reads-0", "reads-50", "reads-500")
WINDOW = 2_000_000


@dataclass
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s of CPU, {self.mebibytes:.0f} MiB"


def peak_in(status):
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


class Rig:
    def __init__(self, root, endpoint, other_files):
        self.root, self._endpoint = root, endpoint
        self.url = f"http://127.0.0.1:{endpoint.stdout.readline().strip()}/v1"
        for name in [n for n in os.environ if re.search("COUNCIL_|^PI_|_API_KEY|^XDG_", n)]:
            del os.environ[name]
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(HOME=str(root), PI_OFFLINE="1", COUNCIL_CONFIG=str(root / "roster.json"))
        os.environ["EXPERT_COUNCIL_DATA_DIR"] = str(root / "data")
        os.environ["EXPERT_COUNCIL_WORKTREES"] = str(root / "worktrees")
        (root / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@localhost\n")
        files = {f"file_{n}.py": text_of(n) for n in range(FILES)}
        files |= {f"more/{n % 100}/{n}.py": text_of(n) for n in range(other_files)}
        self.repo = Repo.create(root / "project", files)
        self._describe_models()
        self.configure()

    def configure(self, **more):
        """With transcripts, and caps that are checked but never reached."""
        recording = {"expertWindow": "interactive", "contentStream": "transcript"}
        configure(security={"observability": recording | {"redactToolArgs": False}}, **more)
        caps = {"dailyTokenCap": 10**12, "weeklyTokenCap": 10**12}
        policy = {"version": 1, "providers": {"bench": caps}}
        (self.root / "data" / "route-policy.json").write_text(json.dumps(policy))

    def _describe_models(self):
        key = "a-key-to-look-for"
        member = {"provider": "bench", "tier": "strong", "context_window": WINDOW}
        member["price"] = {"input": 0.1, "output": 0.4}
        roster = {"providers": {"bench": {"base_url": self.url, "api_key": key}}}
        roster["members"] = [member | {"id": each, "model": each} for each in MODELS]
        (self.root / "roster.json").write_text(json.dumps(roster))
        provider = {"baseUrl": self.url, "api": "openai-completions", "apiKey": key}
        provider["models"] = [{"id": each, "contextWindow": WINDOW} for each in MODELS]
        (folder := self.root / ".pi" / "agent").mkdir(parents=True)
        (folder / "models.json").write_text(json.dumps({"providers": {"bench": provider}}))

    def council(self, count=8, reads=50, role="scout"):
        return self._cost([sys.executable, HERE / "experts.py", role], reads, count)

    def bare(self, count=8, reads=50):
        return self._cost([sys.executable, HERE / "bare_loop.py", self.url], reads, count)

    def pi(self, package):
        return self._cost(["node", HERE / "pi_sessions.mjs", package], 50, 8)

    def has_one_finished(self):
        return bool(select.select([self._endpoint.stdout], [], [], 0)[0])

    def saw_finish(self, count):
        assert [self._endpoint.stdout.readline() for _ in range(count)] == ["whole\n"] * count

    def _cost(self, argv, reads, count):
        """Of the whole process, from its start, and of the programs that it runs."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        argv = [*argv, f"reads-{reads}", str(count)]
        status = subprocess.check_output(argv, cwd=self.repo.path, text=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        self.saw_finish(count)
        return Cost(seconds, peak_in(status))


@contextmanager
def rig(other_files=0):
    argv, variables = [sys.executable, HERE / "endpoint.py"], dict(os.environ)
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as endpoint,
    ):
        try:
            yield Rig(Path(folder), endpoint, other_files)
        finally:
            endpoint.kill()
            os.environ.clear()
            os.environ.update(variables)


def in_turns(times, *subjects):
    """The median cost of each, after a round that warms the caches."""
    rounds = [[each() for each in subjects] for _ in range(times + 1)][1:]
    return [
        Cost(median(c.seconds for c in costs), median(c.mebibytes for c in costs))
        for costs in zip(*rounds, strict=True)
    ]
