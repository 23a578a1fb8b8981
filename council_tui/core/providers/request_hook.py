"""What stands between a client and each request that it sends, retries included."""

from council_tui.core.domain.models import Usage


class RequestHook:
    """This one lets everything pass."""

    async def admit(self, route: str, request_bytes: int, max_output_tokens: int | None) -> None:
        """Returns once the request may be sent to the model with the key `route`, or raises."""

    def settle(self, usage: Usage) -> None:
        """Called once for each request that was admitted, however it ended."""
