import csv
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.models import Model
from council_tui.core.domain.token_cost import ApiCost
from council_tui.core.staffing.estimates.capabilities_index import listing_of
from council_tui.core.staffing.estimates.starting_point import starting_point, suggested_tier

CREDIT, *LINES = (
    files("council_tui.core.staffing.estimates")
    .joinpath("capabilities-index.csv")
    .read_text()
    .splitlines()
)
NAMES = [row["model"] for row in csv.DictReader(LINES)]
SPELLINGS = {
    "Claude Opus 4.5": "claude-opus-4-5-20251101 anthropic/claude-opus-4.5 CLAUDE-OPUS-4-5 "
    "us.anthropic.claude-opus-4-5-20251101-v1:0 claude-opus-4-5@20251101 claude-4.5-opus",
    "Claude Opus 4": "claude-4-opus-20250514 claude-opus-4-0",
    "Claude 3.7 Sonnet": "claude-3-7-sonnet-latest",
    "GPT-5": "gpt-5 openai/gpt-5 gpt-5-2025-08-07",
    "Gemini 3 Pro": "models/gemini-3-pro-preview",
    "Gemini 2.5 Pro (Jun 2025)": "gemini-2.5-pro gemini-2.5-pro-preview-06-05",
    "Gemini 2.5 Pro (May 2025)": "gemini-2.5-pro-preview-05-06",
    "DeepSeek-R1": "deepseek-r1 deepseek.r1-v1:0",
    "DeepSeek-R1 (May 2025)": "deepseek-ai/DeepSeek-R1-0528",
    "gpt-oss-120b": "gpt-oss:120b openai.gpt-oss-120b-1:0 gpt-oss:120b-cloud",
    "GLM-5.1": "accounts/fireworks/models/glm-5p1 z-ai/glm-5.1:free",
    "Claude Sonnet 4.5": "databricks-claude-sonnet-4-5 us-gov.anthropic.claude-sonnet-4-5-v1:0",
    "DeepSeek-V3.1": "deepseek/deepseek-chat-v3.1",
    "Grok 4": "grok-4-0709",
    "Mistral Large 4 Preview": "mistral-large-4-preview",
    "Qwen3-235B-A22B-Thinking (Jul 2025)": "qwen3-235b-a22b-thinking-2507",
}
NEIGHBOURS = (
    "gpt-5.1-codex gpt-5-chat-latest gpt-5.3 gemini-2.5-flash-lite deepseek-r1:8b gpt-oss-20b "
    "deepseek-r1-distill-qwen-32b qwen3-235b-a22b-instruct-2507 kimi-k2-0905 o1-preview o1-mini "
    "grok-4.2 claude-opus-4-9 claude-opus-5-4 glm-4.6 claude-opus grok-4-fast-non-reasoning large "
    "deepseek-v4-flash-0701 deepseek-chat"
)


def test_the_index_ships_whole_with_its_credit_and_each_name_is_itself():
    assert "Epoch AI" in CREDIT and "CC BY 4.0" in CREDIT and len(NAMES) == 132
    assert [listing_of(name).name for name in NAMES] == NAMES


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_model_is_found_however_it_is_spelt(name):
    assert {listing_of(each).name for each in SPELLINGS[name].split()} == {name}


def test_no_model_is_taken_for_its_neighbour():
    assert [each for each in NEIGHBOURS.split() if listing_of(each)] == []


@given(st.sampled_from(NAMES), st.sampled_from(["-tiny", "-coder", "-3b", "-air"]), st.text())
def test_a_variant_is_unknown_and_no_text_raises(name, variant, text):
    assert listing_of(name.partition(" (hosted")[0] + variant) is None
    listing_of(text)


def start(id, rating=None, price=None, **fields):
    cost = price and ApiCost(input_per_million=price, output_per_million=price)
    return starting_point(Model(provider="p", id=id, api_cost=cost, **fields), rating)


def test_the_users_word_outranks_the_index_and_an_agreeing_tier_does_not_blur_it():
    assert start("gpt-5") == (pytest.approx(0.684, abs=0.001), "index")
    assert start("gpt-5", tier=suggested_tier("gpt-5")) == start("gpt-5")
    assert start("gpt-5-nano", tier="strong") == start("made-up", tier="strong")
    assert start("claude-opus-5", tier="fast") == (start("made-up", tier="fast").chance, "tier")
    assert start("gpt-5-nano", 9, tier="fast") == (start("x", tier="strong").chance, "rating")


def test_the_top_of_the_index_is_not_taken_at_its_word():
    assert start("claude-opus-5").chance < start("claude-fable-5.2").chance < 0.9


def test_of_unknown_models_with_no_tier_the_dearer_is_guessed_to_be_better():
    cheap, dear = start("a", price=0.3), start("b", price=5)
    assert cheap.basis == dear.basis == "price"
    assert cheap.chance < dear.chance <= start("c", tier="standard").chance
