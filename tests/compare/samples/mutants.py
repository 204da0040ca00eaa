"""Each stock middleware, backend, model and subagent, built as usual and then once with each argument changed.

An agent's name is `SUBJECT` or `SUBJECT.ARGUMENT`. An argument that cannot be changed by its type must be listed here.
"""

# ruff: noqa: B023, RUF024
import inspect
import re

import deepagents
import httpx
from deepagents import backends, create_deep_agent
from deepagents import middleware as deep
from langchain.agents import create_agent
from langchain.agents import middleware as stock
from langchain.agents.structured_output import ToolStrategy
from langchain_anthropic import ChatAnthropic
from langchain_core.caches import InMemoryCache as ReplyCache
from langchain_core.callbacks import StdOutCallbackHandler
from langchain_core.rate_limiters import InMemoryRateLimiter
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel


@tool
def pay(cents: int) -> str:
    """Pay."""


def function(*arguments):
    return 1


class State(stock.AgentState):
    notes: str


class Answer(BaseModel):
    text: str


MODEL, OTHER_MODEL = ChatOpenAI(model="gpt-4.1"), ChatOpenAI(model="gpt-4.1-mini")
STATE, DISK = backends.StateBackend(), backends.FilesystemBackend(".", virtual_mode=True)
CLERK = {"name": "clerk", "description": "Files.", "system_prompt": "File.", "model": MODEL, "tools": []}
REMOTE = {"name": "far", "description": "Reads.", "graph_id": "reader", "url": "http://127.0.0.1:8000"}
COMPILED = {"name": "graph", "description": "Runs.", "runnable": RunnableLambda(lambda state: state)}
DENY = [deepagents.FilesystemPermission(["write"], ["/**"], "deny")]

USUAL = {
    "HumanInTheLoopMiddleware": {"interrupt_on": {"pay": True}},
    "FilesystemFileSearchMiddleware": {"root_path": "."},
    "LLMToolEmulator": {"model": MODEL},
    "ModelCallLimitMiddleware": {"run_limit": 5},
    "ToolCallLimitMiddleware": {"run_limit": 5},
    "PIIMiddleware": {"pii_type": "email"},
    "ToolErrorMiddleware": {"on_error": lambda *_: None},
    "SummarizationMiddleware": {"model": MODEL},
    "_DeepAgentsSummarizationMiddleware": {"model": MODEL, "backend": STATE},
    "SummarizationToolMiddleware": {"summarization": deep.SummarizationMiddleware(MODEL, backend=STATE)},
    "AsyncSubAgentMiddleware": {"async_subagents": [REMOTE]},
    "MemoryMiddleware": {"backend": STATE, "sources": ["/a.md"]},
    "SkillsMiddleware": {"backend": STATE, "sources": ["/a/"]},
    "RubricMiddleware": {"model": MODEL, "grader_state_schema": stock.AgentState},
    "SubAgentMiddleware": {"backend": STATE, "subagents": [CLERK]},
    "CompositeBackend": {"default": STATE, "routes": {}},
    "StoreBackend": {"namespace": lambda runtime: (runtime.context.user,)},
    "LocalShellBackend": {"root_dir": "."},
    "ChatOpenAI": {"model_name": "gpt-4.1"},
    "ChatAnthropic": {"model": "claude-sonnet-4-6"},
}
CHANGED = {
    **dict.fromkeys(("token_counter", "detector", "on_error", "aon_error", "on_evaluation"), function),
    **dict.fromkeys(("format_results", "prepare_messages_for_grader", "build_grader_state"), function),
    **dict.fromkeys(("custom_get_token_ids", "credentials"), function),
    **dict.fromkeys(("tools", "searchable_tools"), (pay,)),
    **dict.fromkeys(("always_include", "startup_commands", "shutdown_commands", "shell_command"), ["pay"]),
    **dict.fromkeys(("state_schema", "grader_state_schema"), State),
    **dict.fromkeys(("context_schema", "grader_context_schema"), Answer),
    **dict.fromkeys(("permissions", "_permissions"), DENY),
    **dict.fromkeys(("sources", "skills", "memory"), ["/b/"]),
    **dict.fromkeys(("root_path", "root_dir", "workspace_root"), ".."),
    **dict.fromkeys(("model", "summarizer"), OTHER_MODEL),
    **dict.fromkeys(("backend", "default"), DISK),
    **dict.fromkeys(("interrupt_before", "interrupt_after"), ["tools"]),
    **dict.fromkeys(("anthropic_api_url", "openai_api_base", "url", "webhook"), "http://127.0.0.1:9/v2"),
    **dict.fromkeys(("anthropic_proxy", "openai_proxy"), "http://127.0.0.1:9"),
    **dict.fromkeys(("trigger", "keep"), ("messages", 7)),
    "interrupt_on": {"pay": {"allowed_decisions": ["approve"]}},
    "edits": [stock.ClearToolUsesEdit(keep=1)],
    "retry_on": (OSError,),
    "on_failure": "error",
    "on_parsing_failure": "none",
    "exit_behavior": "error",
    "interrupt_mode": "per_call",
    "execution_policy": stock.HostExecutionPolicy(command_timeout=5),
    "redaction_rules": [stock.RedactionRule("email")],
    "retriever": function,
    "custom_tool_descriptions": {"ls": "Lists."},
    "FilesystemMiddleware.tools": ["read_file"],
    "truncate_args_settings": {"max_length": 7},
    "grader_middleware": [stock.TodoListMiddleware()],
    "middleware": [stock.TodoListMiddleware()],
    "summarization": deep.SummarizationMiddleware(OTHER_MODEL, backend=STATE),
    "async_subagents": [REMOTE | {"graph_id": "admin"}],
    "subagents": [CLERK | {"tools": [pay]}],
    "private_state_keys": frozenset({"notes"}),
    "routes": {"/disk/": DISK},
    "namespace": lambda runtime: ("shared",),
    "StoreBackend.store": InMemoryStore(),
    "create_agent.store": InMemoryStore(),
    "create_agent.cache": InMemoryCache(),
    "create_agent.tools": (),
    "checkpointer": InMemorySaver(),
    "response_format": ToolStrategy(Answer),
    "mode": "fork",
    "runnable": RunnableLambda(lambda state: {"messages": []}),
    "update_strategy": "enqueue",
    "ChatOpenAI.model_name": "gpt-4.1-mini",
    "ChatAnthropic.model": "claude-haiku-4-5",
    "cache": ReplyCache(),
    "callbacks": [StdOutCallbackHandler()],
    "rate_limiter": InMemoryRateLimiter(),
    "profile": {"max_input_tokens": 7},
    "http_client": httpx.Client(),
    "http_async_client": httpx.AsyncClient(),
    "http_socket_options": [(1, 9, 1)],
    "logit_bias": {1: 1},
    "mcp_servers": [{"type": "url", "url": "http://127.0.0.1:9/mcp", "name": "shop"}],
    "ChatOpenAI.context_management": [{"type": "compaction"}],
    "stream_usage": False,
    "output_version": "v1",
}
LEFT_OUT = {
    *("name", "client", "async_client", "root_client", "root_async_client", "transformers"),
    *("openai_api_key", "anthropic_api_key"),
    *("AgentMiddleware", "ModelFallbackMiddleware", "AutoModeMiddleware", "ModelRouterMiddleware"),
}
"""A model's clients and key, and an agent's name, are no settings. Two of the classes need a model that classifies."""


def changed(key, kind, usual):
    name, kind = key.partition(".")[2], str(kind)
    if key in CHANGED or name in CHANGED:
        return CHANGED.get(key, CHANGED.get(name))
    if choices := re.match(r"(?:[\w.]+\[)*?[\w.]*Literal\[(.*?)\]", kind):
        return next(each for each in re.findall(r"'(.*?)'", choices[1]) if each != usual)
    if isinstance(usual, bool | int | float):
        return not usual if isinstance(usual, bool) else usual + 1
    if isinstance(usual, str):
        return f"{usual} Other."
    values = {"dict|Mapping": {"other": "x"}, "list": ["x"], "bool": True, "int": 7, "float": 0.5, "[sS]tr": "x"}
    return next(value for pattern, value in values.items() if re.search(pattern, kind))


def mutate(subject, parameters, usual, build):
    """`parameters` has the type and the default of each."""
    build(subject, usual)
    for name, (kind, default) in parameters.items():
        if name not in LEFT_OUT and (key := f"{subject}.{name}") not in LEFT_OUT:
            build(key, usual | {name: changed(key, kind, usual.get(name, default))})


def parameters_of(function):
    named = (each for each in inspect.signature(function).parameters.values() if "VAR_" not in each.kind.name)
    return {each.name: (each.annotation, each.default) for each in named if each.name != "self"}


def agent(name, model=MODEL, tools=(pay,), **arguments):
    return create_agent(model, tools, name=name, **arguments)


exported = [getattr(module, name) for module in (stock, deep) for name in module.__all__]
for kind in (each for each in exported if inspect.isclass(each) and issubclass(each, stock.AgentMiddleware)):
    if kind.__name__ not in LEFT_OUT:
        usual = USUAL.get(kind.__name__, {})
        mutate(
            kind.__name__, parameters_of(kind.__init__), usual, lambda n, given: agent(n, middleware=[kind(**given)])
        )

for key, models in {"": [MODEL], ".first_model": [OTHER_MODEL], ".additional_models": [MODEL, OTHER_MODEL]}.items():
    agent(f"ModelFallbackMiddleware{key}", middleware=[stock.ModelFallbackMiddleware(*models)])
agent("ModelFallbackMiddleware.fallback_on", middleware=[stock.ModelFallbackMiddleware(MODEL, fallback_on=(OSError,))])

for kind in (backends.CompositeBackend, backends.FilesystemBackend, backends.LocalShellBackend, backends.StoreBackend):
    mutate(
        kind.__name__,
        parameters_of(kind.__init__),
        USUAL.get(kind.__name__, {}),
        lambda name, given: agent(name, middleware=[deep.FilesystemMiddleware(backend=kind(**given))]),
    )

for kind in (ChatOpenAI, ChatAnthropic):
    fields = {name: (field.annotation, field.default) for name, field in kind.model_fields.items()}
    mutate(
        kind.__name__,
        fields,
        USUAL[kind.__name__],
        lambda name, given: agent(name, kind(**given)),
    )

for kind, usual in {
    deepagents.SubAgent: CLERK,
    deepagents.AsyncSubAgent: REMOTE,
    deepagents.CompiledSubAgent: COMPILED,
}.items():
    keys = {name: (annotation, None) for name, annotation in kind.__annotations__.items()}
    mutate(kind.__name__, keys, usual, lambda name, given: create_deep_agent(MODEL, name=name, subagents=[given]))

mutate("create_agent", parameters_of(create_agent), {}, lambda name, given: agent(name, **given))
