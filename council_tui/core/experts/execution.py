"""One execution from start to end. Whatever happens, its work is saved and a result written."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from council_tui.core.domain.conversation import Conversation, UserMessage
from council_tui.core.domain.errors import CouncilError, WorkspaceError
from council_tui.core.domain.events import Started
from council_tui.core.domain.reports import Report, failure
from council_tui.core.domain.results import Result
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import clip
from council_tui.core.experts.asking import Asker
from council_tui.core.experts.briefing import Brief, system_prompt
from council_tui.core.experts.loop import AgentLoop
from council_tui.core.experts.recorder import Recorder
from council_tui.core.experts.tools.base import Site
from council_tui.core.experts.tools.confinement import Confinement
from council_tui.core.experts.tools.toolbox import Toolbox
from council_tui.core.providers.client import ModelClient
from council_tui.core.providers.errors import ProviderError
from council_tui.core.store.registry import Owned
from council_tui.core.store.store import Store
from council_tui.core.workspace.desk import Desk
from council_tui.core.workspace.repository import CheckCommand, Repository

_ABORT_POLL_SECONDS = 0.1
_FILES_POLL_SECONDS = 2.0


class Execution:
    def __init__(self, store: Store, repository: Repository, run: Run, brief: Brief) -> None:
        observability = brief.config.security.observability
        run.recorded = observability.recording
        self.run, self._brief, self._repository = run, brief, repository
        self._guard = repository.git.guard
        # Registered before any slow step, so that an abort can always find it.
        self._owned: Owned[Run] = store.runs.claim(run)
        self._recorder = Recorder(store.paths.stream(run.id), run, observability, self._guard)
        self._check = CheckCommand.resolve(run.check, brief.config)
        self._desk = Desk(repository, run) if ROLES[run.role].writes else None
        self._clock: asyncio.Timeout | None = None
        self._loop: AgentLoop | None = None
        # The expert's summary, once it has finished and only the check remains.
        self._account = ""

    def abort(self, reason: str) -> None:
        self._owned.inbox.abort(reason)

    async def carry_out(self) -> Result:
        self._recorder.write(Started(reasoning_level=self.run.reasoning_level))
        report, files_error = None, None
        try:
            report = await self._supervised()
        finally:
            # Only a cancellation leaves no report. It still goes through every step below.
            report = report or self._aborted("Council was shut down.")
            try:
                if self._desk:
                    await self._desk.put_away()
            except (WorkspaceError, OSError) as error:
                files_error = str(error)
            finally:
                report.risks[:0] = self._caveats()
                result = self.run.conclude(report, files_error)
                self._recorder.close(self.run)
                try:
                    self._owned.release()
                except OSError as error:
                    result.risks = [f"This result was not saved: {error}", *(result.risks or ())]
        return result

    async def _supervised(self) -> Report:
        """Do the work, watching for an abort and for the files that it changes."""
        work = asyncio.create_task(self._work())
        tracker = asyncio.create_task(self._track_files())
        try:
            while not work.done():
                if (reason := self._owned.inbox.abort_reason()) is not None:
                    self.run.abort_requested, self.run.abort_reason = True, reason or None
                    break
                await asyncio.wait([work], timeout=_ABORT_POLL_SECONDS)
        finally:
            work.cancel()
            tracker.cancel()
            await asyncio.wait([work, tracker])
        return self._aborted(self.run.abort_reason or "") if work.cancelled() else work.result()

    async def _work(self) -> Report:
        try:
            root = await self._desk.prepare() if self._desk else self._brief.root
            report = await self._converse(root or self._repository.top)
            if self._desk and self._check:
                await self._run_check(self._desk, self._check, report)
            return report
        except TimeoutError:
            limit = f"{self.run.timeout_ms / 1000:g} s"
            advice = "A follow-up can continue its work."
            return self._cut_short(failure("timeout", f"No result within {limit}. {advice}"))
        except ProviderError as error:
            return self._cut_short(failure(error.failure_type, str(error)))
        except CouncilError as error:
            return self._cut_short(failure("permission_error", str(error)))
        except Exception as error:
            # A fault in Council itself must not cost the expert's work or the other experts.
            fault = self._guard.redact(f"Council failed: {type(error).__name__}: {error}")
            return self._cut_short(failure("unknown", fault))

    async def _converse(self, root: Path) -> Report:
        run, brief, recorder = self.run, self._brief, self._recorder
        files = Confinement(self._repository.git.at(root), root / run.subfolder)
        run.workspace, run.phase, recorder.shorten = str(files.cwd), "working", files.relative
        self._owned.save()
        site = Site(files, self._repository, self._check, recorder.tool_output)
        toolbox = Toolbox(
            ROLES[run.role], site, brief.config.security.tool_grants.get(run.role, ())
        )
        asker = Asker(self._owned, recorder, self._waiting)
        self._loop = AgentLoop(self._owned, toolbox, recorder, asker, self._guard, brief.price)
        task = self._guard.redact(f"{run.task}\n\n{brief.handover}".strip())
        conversation = Conversation(
            system_prompt(run.role), [UserMessage(task)], reasoning_level=run.reasoning_level
        )
        async with (
            ModelClient(brief.member, self._guard) as client,
            asyncio.timeout(run.timeout_ms / 1000) as self._clock,
        ):
            return await self._loop.converse(client, conversation)

    async def _run_check(self, desk: Desk, check: CheckCommand, report: Report) -> None:
        if report.stopped_by_expert or report.status == "failed":
            return
        self.run.phase, self._account = "checking", report.summary
        self._owned.save()
        self._recorder.checking(str(check))
        evidence = await desk.check(check)
        self._recorder.checked(evidence)
        report.verification = [evidence]
        if evidence.status == "failed":
            report.status, report.failure_type = "partial", "test_failure"

    async def _track_files(self) -> None:
        calls_seen = 0
        while self._desk:
            await asyncio.sleep(_FILES_POLL_SECONDS)
            if self.run.phase == "working" and self._loop and self._loop.calls_done != calls_seen:
                calls_seen = self._loop.calls_done
                with suppress(WorkspaceError, OSError):
                    self.run.files_changed_so_far = (await self._desk.files_so_far())[:200]
                    self._owned.save_soon()

    @contextmanager
    def _waiting(self) -> Iterator[float | None]:
        """In a job, the clock stops while a person is being asked."""
        clock, time = self._clock, asyncio.get_running_loop().time
        assert clock
        left = (clock.when() or 0) - time()
        if not self.run.clock_pauses:
            yield left
            return
        clock.reschedule(None)
        try:
            yield None
        finally:
            clock.reschedule(time() + left)

    def _caveats(self) -> list[str]:
        caveats = [self._brief.caveat] if self._brief.caveat else []
        with suppress(OSError):
            for text in self._owned.inbox.take_steering():
                caveats.append(f"It ended before reading this message: {self._guard.redact(text)}")
        return caveats

    def _aborted(self, reason: str) -> Report:
        return self._cut_short(
            Report("aborted", f"Aborted. {reason}".strip(), failure_type="aborted")
        )

    def _cut_short(self, report: Report) -> Report:
        if words := self._account or (self._loop and self._loop.last_text):
            report.summary += f"\n\nIts last words: {clip(words, 2000)}"
        return report
