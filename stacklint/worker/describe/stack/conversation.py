"""What a model's client accepts later in a conversation, which the first request cannot show."""

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from stacklint.worker.library import names
from stacklint.worker.spy.tree import LiveAgent, is_a


def refuses_late_system_message(agent: LiveAgent) -> bool:
    if not is_a(agent.model, "ChatAnthropic") or not agent.build:
        return False
    opening = [SystemMessage("a")] if agent.build.arguments.get("system_prompt") is not None else []
    build_payload = names.ANTHROPIC_PAYLOAD.of(agent.model)
    try:
        build_payload([*opening, HumanMessage("b"), AIMessage("c"), HumanMessage("d"), SystemMessage("e")])
    except Exception as error:
        return "system message" in str(error).lower()
    return False
