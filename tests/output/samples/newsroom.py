"""Eight subagents, of every kind."""

from deepagents import FilesystemPermission, create_deep_agent
from deepagents.middleware.filesystem import FilesystemMiddleware
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, dynamic_prompt
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver

MODEL = "anthropic:claude-sonnet-4-6"


def search_the_archive_of_published_articles_by_keyword_and_date(query: str) -> str:
    """Search everything that the paper has printed."""


def publish(headline: str, body: str) -> str:
    """Put an article on the site."""


class CarefulFiles(FilesystemMiddleware):
    pass


@dynamic_prompt
def house_style(request):
    return f"{request.system_prompt}\n\nWrite short sentences. 句子要短。"


def desk(name, **settings):
    return {
        "name": name,
        "description": f"Does the work of the {name}.",
        "system_prompt": f"You are the {name}.",
    } | settings


agent = create_deep_agent(
    name="editor",
    model=MODEL,
    system_prompt="You run a newsroom.",
    tools=[search_the_archive_of_published_articles_by_keyword_and_date, publish],
    middleware=[house_style, ModelCallLimitMiddleware(run_limit=40)],
    interrupt_on={"publish": True},
    permissions=[FilesystemPermission(operations=["write"], paths=["/printed/**"], mode="deny")],
    checkpointer=InMemorySaver(),
    subagents=[
        desk("reporter", model="openai:gpt-5.1"),
        desk("fact-checker-for-international-affairs", tools=[]),
        desk("copy-editor", middleware=[CarefulFiles()]),
        desk("翻译", model="google_genai:gemini-2.5-flash"),
        {"name": "archivist", "description": "Files old stories.", "runnable": create_agent(MODEL, tools=[publish])},
        {"name": "wire", "description": "Passes on agency news.", "runnable": RunnableLambda(lambda state: state)},
        {"name": "photo-desk", "description": "Finds pictures.", "graph_id": "photos"},
    ],
)
