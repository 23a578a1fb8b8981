"""The command palette: whatever the action table allows where the user is."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from council_tui.tui.actions import available


class ActionProvider(Provider):
    async def discover(self) -> Hits:
        for text, key, run in self._commands():
            yield DiscoveryHit(Content.assemble(text, key), run, text)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for text, key, run in self._commands():
            if score := matcher.match(text):
                yield Hit(score, Content.assemble(matcher.highlight(text), key), run, text)

    def _commands(self) -> Iterator[tuple[str, Content, Callable[[], object]]]:
        for action, node in available(self.screen):
            if action.name != "command_palette":
                key = Content.styled(f"  {action.key}", "$accent bold")
                yield action.help, key, partial(self.app.run_action, action.name, node)
