"""A check on the base that a test can count, hold up and watch end. It needs `unconfined`."""

import os

from tests.support.waiting import until


class HeldCheck:
    def __init__(self, home):
        self._starts, self._go = home / "starts", home / "go"
        self._starts.touch()
        # Only on the base, where `add` still subtracts.
        wait = f"echo $$ >> {self._starts}; until [ -e {self._go} ]; do sleep 0.05; done"
        script = home / "held.sh"
        script.write_text(f"if grep -q 'a - b' calc.py; then {wait}; fi; echo '7 passed in 1s'")
        self.command = f"sh {script}"

    @property
    def starts(self):
        return [int(line) for line in self._starts.read_text().split()]

    @property
    def is_alive(self):
        try:
            os.kill(self.starts[-1], 0)
        except ProcessLookupError:
            return False
        return True

    async def started(self):
        await until(lambda: self.starts)

    def release(self):
        self._go.touch()
