"""Twelve subagents and sixty tools."""

from typing import Literal

from deepagents import FilesystemPermission, create_deep_agent
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, Field

DESKS = (
    "billing", "shipping", "returns", "fraud-and-chargebacks", "inventory", "suppliers",
    "payroll", "tax", "legal", "marketing", "analytics", "customer-success-emea",
)  # fmt: skip
VERBS = ("list", "read", "create", "update", "close")


class Line(BaseModel):
    sku: str = Field(description="The article's number.")
    count: int = 1


class Record(BaseModel):
    record_id: str = Field(description="The record's id, such as R-1042.")
    priority: Literal["low", "high"] = "low"
    lines: list[Line] | None = None


def handle(**arguments):
    return "done"


def tools_of(desk):
    noun = desk.partition("-")[0]
    return [
        StructuredTool.from_function(
            handle, name=f"{verb}_{noun}_record", description=f"{verb.title()} a record of {noun}.", args_schema=Record
        )
        for verb in VERBS
    ]


agent = create_deep_agent(
    "anthropic:claude-sonnet-4-6",
    [tool for desk in DESKS for tool in tools_of(desk)],
    system_prompt="You run the back office. Hand each case to its desk.",
    interrupt_on={"close_billing_record": True, "update_payroll_record": True},
    permissions=[FilesystemPermission(operations=["write"], paths=["/**"], mode="deny")],
    checkpointer=InMemorySaver(),
    subagents=[
        {"name": desk, "description": f"Handles {desk}.", "system_prompt": f"You do {desk}.", "tools": tools_of(desk)}
        for desk in DESKS
    ],
)
