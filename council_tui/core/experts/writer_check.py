"""A writer's check: on the base while it works, on its change when it ends, and what that means."""

import asyncio
from dataclasses import replace
from typing import Self

from council_tui.core.changes.work_area import WorkArea
from council_tui.core.checks.cannot_run import fail_if_tests_start_on
from council_tui.core.checks.checks import Checks
from council_tui.core.checks.choose_command import Check, check_of
from council_tui.core.checks.runner import overall
from council_tui.core.checks.tests_on_old_code import try_on_old_code
from council_tui.core.domain.config import Config
from council_tui.core.domain.interactions import ToolRequest
from council_tui.core.domain.reports import Report
from council_tui.core.domain.results import Evidence
from council_tui.core.domain.runs import Run
from council_tui.core.domain.sandbox_grants import Grants
from council_tui.core.domain.text import listing
from council_tui.core.experts.questions import Asker
from council_tui.core.experts.recorder import Recorder
from council_tui.core.store.run_records import Owned
from council_tui.core.workspace.repository import Repository

# The old code may hang, which is no reason to keep a finished change waiting.
_PATIENCE_MS = 60_000


class WriterCheck:
    """Leaving its `async with` stops the base's check, if that is still going."""

    def __init__(
        self,
        repository: Repository,
        checks: Checks,
        config: Config,
        owned: Owned[Run],
        work_area: WorkArea,
        recorder: Recorder,
        asker: Asker,
    ) -> None:
        self._git, self._checks, self._config = repository.git, checks, config
        self._owned, self._run = owned, owned.work
        self._work_area, self._recorder, self._asker = work_area, recorder, asker
        self._on_base: tuple[Check, asyncio.Task[Evidence | None]] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_on_the_base()

    def start_on_the_base(self) -> None:
        run = self._run
        if run.origin and (check := check_of(run, self._config)):
            self._on_base = (
                check,
                asyncio.create_task(self._checks.result_if_any(check, run.origin.base)),
            )

    async def conclude(self, report: Report) -> None:
        run = self._run
        if (check := check_of(run, self._config)) is None:
            report.verification = [Evidence(status="not-run", summary="No check is set.")]
            return
        await self._work_area.take_snapshot()
        run.phase = "checking"
        self._owned.save()
        if not check.network and await self._may_install():
            run.grants = [*run.grants, "network"]
            check = replace(check, grants=Grants.named(run.grants))
        if self._on_base and self._on_base[0] != check:
            await self._stop_on_the_base()
            self.start_on_the_base()
        self._recorder.checking(str(check))
        if check.network or not run.sandboxed:
            # The two would meet on the machine's ports and databases.
            await self._wait_for_base(_PATIENCE_MS)
        report.verification = await self._work_area.check(check)
        evidence = overall(report.verification)
        patience = _PATIENCE_MS + 5 * (evidence.duration_ms or 0)
        if evidence.cannot_run == "start":
            fail_if_tests_start_on(await self._wait_for_base(patience), evidence)
        self._recorder.checked(evidence)
        if evidence.status == "failed":
            report.status, report.failure_type = "partial", "test_failure"
        elif evidence.cannot_run and report.status == "success":
            report.status, report.failure_type = "partial", "missing_context"
        self._owned.save()
        if run.change and (evidence.status != "not-run" or evidence.cannot_run):
            run.change.baseline = await self._wait_for_base(patience)
            if run.origin:
                limited = replace(check, limit_ms=patience)
                await try_on_old_code(self._git, self._checks, limited, run.origin.base, run.change)

    async def _may_install(self) -> bool:
        """It is asked only where someone is known to be answering."""
        run = self._run
        is_attended = run.is_attended or any(each.answer for each in run.answers)
        if not (is_attended and (files := await self._work_area.new_dependencies())):
            return False
        reason = f"The change edits {listing(files, 3)}. The check needs those packages installed."
        answer = await self._asker.ask_for_council(ToolRequest(tool="network", reason=reason))
        return answer is not None and answer.scope != "reject"

    async def _wait_for_base(self, patience_ms: int) -> Evidence | None:
        if self._on_base is None:
            return None
        done, _ = await asyncio.wait([self._on_base[1]], timeout=patience_ms / 1000)
        return self._on_base[1].result() if done else None

    async def _stop_on_the_base(self) -> None:
        if self._on_base:
            self._on_base[1].cancel()
            await asyncio.wait([self._on_base[1]])
