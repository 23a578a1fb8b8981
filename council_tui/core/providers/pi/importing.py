"""What each provider that Pi knows would become on the roster."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import aclosing
from fnmatch import fnmatchcase

from pydantic import Field

from council_tui.core.domain.models import ApiCost, BillingType
from council_tui.core.domain.record import Record
from council_tui.core.providers.endpoints import LONGEST_ID, Endpoint, ModelChoice
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.pi.process import PiProcess
from council_tui.core.providers.pi.settings import PiFiles, PiLogin, PiModel, PiProviderEntry
from council_tui.core.providers.presets import PRESETS
from council_tui.core.providers.roster import WireFormat, is_loopback

_FORMATS: dict[str | None, WireFormat] = {
    "openai-completions": "openai",
    "anthropic-messages": "anthropic",
}
# Pi uses another API at these, where Council has Chat Completions.
_PRESET_HOSTS = ("https://api.openai.com/", "https://generativelanguage.googleapis.com/")
_VARIABLE = re.compile(r"\$\$|\$\{(\w+)\}|\$([A-Za-z_]\w*)")


class PiProvider(Record):
    name: str
    # Absent if it cannot be imported. `note` says how it is reached, or why it cannot be.
    endpoint: Endpoint | None = None
    note: str
    # A shell command that prints its key. Nothing has run it.
    key_command: str | None = Field(default=None, repr=False)
    billing: BillingType = "metered"
    models: list[ModelChoice] = Field(default_factory=list)
    # The ids that the user has listed or chosen in Pi.
    favourites: list[str] = Field(default_factory=list)


async def offers(files: PiFiles, environ: Mapping[str, str]) -> list[PiProvider]:
    names = sorted({*files.providers, *files.logins})
    try:
        built_in, trouble = await _built_in(names, environ), None
    except ProviderError as error:
        built_in, trouble = [], str(error)
    return [
        _offer(name, files, [each for each in built_in if each.provider == name], trouble)
        for name in names
    ]


async def _built_in(providers: list[str], environ: Mapping[str, str]) -> list[PiModel]:
    """From a Pi that is shown none of the user's files, and so can run no key command."""
    with tempfile.TemporaryDirectory(prefix="council-pi-") as empty:
        async with (
            aclosing(PiProcess({**environ, "PI_CODING_AGENT_DIR": empty})) as pi,
            aclosing(pi.exchange({"providers": providers}, 30)) as events,
        ):
            return [PiModel(**each) async for event in events for each in event.get("models", ())]


def _offer(name: str, files: PiFiles, built_in: list[PiModel], trouble: str | None) -> PiProvider:
    entry = files.providers.get(name) or PiProviderEntry()
    login = files.logins.get(name) or PiLogin(type="api_key")
    models = _models(entry, built_in)
    offer = PiProvider(name=name, note=trouble or "Pi lists no model for it.")
    if not re.fullmatch(r"[\w.-]{1,80}", name):
        offer.note = "Its name cannot be a provider's. Add it by its URL."
        return offer
    if not models:
        return offer
    offer.models, offer.favourites = list(map(_choice, models)), _favourites(name, files, models)
    key, address = login.key or entry.api_key or "", _address(models)
    has_command_header = any(each.startswith("!") for each in entry.headers.values())
    if login.type != "api_key" or address is None or has_command_header:
        is_plan = login.type == "oauth"
        offer.billing = "subscription" if is_plan else "metered"
        offer.note = trouble or f"Through Pi, which keeps the {'login' if is_plan else 'key'}."
        if not trouble and key.startswith("!"):
            offer.key_command = key[1:]
        offer.endpoint = None if trouble else Endpoint(name=name, base_url="", format="pi")
        return offer
    offer.endpoint = Endpoint(name=name, base_url=address[0], format=address[1])
    offer.endpoint.headers = {k: _reference(v, login.env) for k, v in entry.headers.items()}
    if is_loopback(address[0]) and not any(each.price for each in offer.models):
        offer.billing = "free"
    if key.startswith("!"):
        offer.key_command, offer.note = key[1:], "Its key comes from a command."
        return offer
    usual = (f"${{{p.key_variables[0]}}}" for p in PRESETS if p.name == name and p.key_variables)
    offer.endpoint.api_key = key = _reference(key, login.env) or next(usual, "-")
    variable = re.fullmatch(r"\$\{(\w+)\}", key)
    offer.note = (
        f"Its key stays in {variable[1]}." if variable else "Its key is copied to the roster."
    )
    offer.note = "It has no key." if key == "-" else offer.note
    return offer


def _models(entry: PiProviderEntry, built_in: list[PiModel]) -> list[PiModel]:
    first = built_in[0] if built_in else PiModel()
    shared = PiModel(api=entry.api or first.api, base_url=entry.base_url or first.base_url)
    found = {each.id: _under(each, PiModel(base_url=entry.base_url)) for each in built_in}
    for id in found.keys() & entry.model_overrides.keys():
        found[id] = _under(found[id], entry.model_overrides[id])
    found |= {each.id: _under(shared, each) for each in entry.models}
    return [m for m in found.values() if 0 < len(m.id) <= LONGEST_ID and m.id.isprintable()]


def _under(base: PiModel, over: PiModel) -> PiModel:
    given = {name: value for name, value in over if value not in (None, "")}
    if base.cost and over.cost:
        given["cost"] = base.cost.model_copy(update=over.cost.model_dump(exclude_none=True))
    return base.model_copy(update=given)


def _address(models: list[PiModel]) -> tuple[str, WireFormat] | None:
    """Where Council can call them all itself, if it can."""
    [(url, api), *others] = {(each.base_url or "", each.api) for each in models}
    if others or not url:
        return None
    if wire := _FORMATS.get(api):
        return url, wire
    host = next((each for each in _PRESET_HOSTS if url.startswith(each)), None)
    return next(((p.base_url, p.format) for p in PRESETS if host and host in p.base_url), None)


def _choice(model: PiModel) -> ModelChoice:
    rates = model.cost.model_dump(exclude_none=True) if model.cost else {}
    # Pi writes zero for a price that it does not know.
    price = {f"{name}_per_million": rate for name, rate in rates.items() if rate > 0}
    return ModelChoice(
        id=model.id,
        price=ApiCost(**price) if price else None,
        context_window=model.context_window or None,
        reasoning=model.reasoning or None,
        vision=None if "image" in (model.input or ()) else False,
    )


def _favourites(name: str, files: PiFiles, models: list[PiModel]) -> list[str]:
    preferred, entry = files.preferences, files.providers.get(name)
    patterns = [
        *preferred.enabled_models,
        f"{preferred.default_provider}/{preferred.default_model}",
    ]
    listed = {each.id for each in entry.models} if entry else set()
    return [
        each.id
        for each in models
        if each.id in listed
        or any(fnmatchcase(form, p) for p in patterns for form in (each.id, f"{name}/{each.id}"))
    ]


def _reference(value: str, overrides: Mapping[str, str]) -> str:
    """In the roster's own syntax. A bare name is a literal to both."""

    def converted(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return overrides.get(name, f"${{{name}}}") if name else "$"

    return _VARIABLE.sub(converted, value)
