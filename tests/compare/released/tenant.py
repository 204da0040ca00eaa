"""Release 0.1 could not build this one."""

from langchain.agents import create_agent


def make(tenant: str):
    return create_agent("openai:gpt-4.1", system_prompt=f"You work for {tenant}.")
