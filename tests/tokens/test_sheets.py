from datetime import UTC, datetime

import pytest

from stacklint.snapshot import SentTool
from stacklint.tokens.estimates import RoughCounter
from stacklint.tokens.prices import price_of
from stacklint.tokens.sheets import CountOptions, tool_file_sheet

WHEN = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("model", "uncached", "cached"),
    [
        ("anthropic:claude-sonnet-4-5", 6.0, 0.6),
        ("gpt-4o", 5.0, 2.5),
        ("google_genai:models/gemini-2.5-flash", 0.6, None),
        ("openai:gpt-4", 60.0, None),
    ],
)
def test_the_price_of_a_thousand_calls(model, uncached, cached):
    price = price_of(model, 2_000, WHEN)
    assert (price.uncached, price.cached) == pytest.approx((uncached, cached))


def test_another_makers_model_behind_openais_client_has_the_makers_price():
    own, borrowed = (price_of(f"{client}:deepseek-chat", 2_000, WHEN) for client in ("deepseek", "openai"))
    assert (borrowed.uncached, borrowed.maker.lower(), own.maker) == (own.uncached, "deepseek", None)


@pytest.mark.parametrize("model", ["ollama:llama3:8b", "openai:my-deployment", "nonsense", ":"])
def test_an_unknown_model_has_no_price(model):
    assert price_of(model, 2_000, WHEN) is None


def test_the_work_is_linear_in_the_number_of_tools(monkeypatch):
    counted = []
    count = RoughCounter.tool
    monkeypatch.setattr(RoughCounter, "tool", lambda self, tool: counted.append(tool) or count(self, tool))
    tools = tuple(SentTool(f"tool_{number}", "Does it. " + "More words. " * 20) for number in range(1_000))

    (bill,) = tool_file_sheet("tools.json", tools, CountOptions(["local"])).bills

    assert len(bill.cost.tools) == 1_000
    assert len(bill.savings) == 2
    assert len(counted) < 2.1 * len(tools)
