"""The values that are made up: by a conventional name if there is one, and else a value that accepts any use."""

import functools
import inspect
import re
from collections.abc import Generator, Iterator
from typing import Any, Self

from stacklint.snapshot.assumption import MARKER

_MODEL = re.compile(r"(^|_)(llm|model|chat)$", re.IGNORECASE)
_CHECKPOINTER = re.compile(r"(^|_)(checkpointer|saver)$", re.IGNORECASE)
_LIST = re.compile(r"(^|_)(tools|middlewares?|sub_?agents|messages|history)$", re.IGNORECASE)
_MESSAGE = re.compile(r"(user_?)?(message|question|query|input|text)", re.IGNORECASE)
_TEXTS = (
    (re.compile(r"(database|db|postgres\w*|pg|sql\w*)_(url|uri|dsn)$|(^|_)dsn$"), f"postgresql://{MARKER}.invalid/db"),
    (re.compile(r"(redis|mongo\w*?)_(url|uri)$"), f"{{scheme}}://{MARKER}.invalid"),
    (re.compile(r"(url|uri|endpoint|_base)$"), f"https://{MARKER}.invalid"),
    (re.compile(r"e?mail$"), f"{MARKER}@example.com"),
    (re.compile(r"(^|_)date$"), "2025-01-15"),
    (re.compile(r"(^|_)port$"), "8000"),
    (re.compile(r"temperature$"), "1"),
    (re.compile(r"tokens$"), "4096"),
    (re.compile(r"(^|_)(max|min|num)_|_(size|limit|count|timeout|retries|seconds|ttl|k)$"), "50"),
)


class StandIn(str):
    """Takes the place of anything. It is false and empty, so that code takes its plainest path.

    It is a `str` so that it can be joined, formatted and validated as one.
    """

    def __new__(cls, *_: object) -> Self:
        return super().__new__(cls, MARKER)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Libraries find out what a value is by its private names.
            raise AttributeError(name)
        return by_name(name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        is_decorator = len(args) == 1 and not kwargs and (inspect.isfunction(args[0]) or inspect.isclass(args[0]))
        return args[0] if is_decorator else self

    def __getitem__(self, key: Any) -> Any:
        return by_name(key) if isinstance(key, str) else self

    def get(self, key: Any = None, /, *_: object, **__: object) -> Any:
        return MARKER if _is_message(key) else self

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def __bool__(self) -> bool:
        return False

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __add__(self, other: Any) -> Any:
        return MARKER + other if isinstance(other, str) else other

    def __radd__(self, other: Any) -> Any:
        return other + MARKER if isinstance(other, str) else other

    def __truediv__(self, _: Any) -> Self:
        return self

    def __index__(self) -> int:
        return 1

    def __float__(self) -> float:
        return 1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __await__(self) -> Generator[Any, None, Self]:
        yield from ()
        return self

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        raise StopAsyncIteration


class AnyKey(dict[Any, Any]):
    """An empty mapping in which every key can be looked up."""

    def __missing__(self, key: Any) -> Any:
        return StandIn()[key]

    def get(self, key: Any, default: Any = None, /) -> Any:
        return super().get(key, MARKER if _is_message(key) else default)


def _is_message(key: Any) -> bool:
    """A handler turns away a request that has no message."""
    return isinstance(key, str) and bool(_MESSAGE.fullmatch(key))


def by_name(name: str) -> Any:
    """What a variable or a parameter of this name usually holds."""
    if _is_message(name):
        return MARKER
    if _MODEL.search(name):
        return chat_model()
    if _CHECKPOINTER.search(name):
        return checkpointer()
    return [] if _LIST.search(name) and not name.startswith(("get_", "list_", "load_", "bind_")) else StandIn()


def text_for(name: str) -> str:
    """A string that passes for the value of a variable or a parameter of this name."""
    scheme = "redis" if "redis" in name.lower() else "mongodb"
    texts = (text.format(scheme=scheme) for pattern, text in _TEXTS if pattern.search(name.lower()))
    return next(texts, f"{MARKER}-{name.lower()}")


def checkpointer() -> Any:
    from langgraph.checkpoint.memory import InMemorySaver

    return InMemorySaver()


def store() -> Any:
    from langgraph.store.memory import InMemoryStore

    return InMemoryStore()


def sandbox() -> Any:
    """A backend with a shell that does nothing, so that the agent has the tools that a remote one gives it."""
    from deepagents.backends.protocol import ExecuteResponse
    from deepagents.backends.sandbox import BaseSandbox

    members: dict[str, Any] = {name: lambda *_, **__: [] for name in BaseSandbox.__abstractmethods__}
    own = {"id": MARKER, "execute": lambda self, command, *, timeout=None: ExecuteResponse("", 0)}
    return type("AssumedSandbox", (BaseSandbox,), members | own)()


def chat_model() -> Any:
    return _model_class()()


@functools.cache
def _model_class() -> Any:
    from langchain_core.language_models import BaseChatModel

    class AssumedChatModel(BaseChatModel):
        """Of no provider, so that no provider's limits, and no profile, are held against the agent."""

        model_name: str = MARKER
        profile: Any = {"max_input_tokens": 200_000}  # noqa: RUF012 (a summarizer that takes a fraction demands it)

        @property
        def _llm_type(self) -> str:
            return "assumed"

        def bind_tools(self, tools: Any, **kwargs: Any) -> Any:
            return self

        def _generate(self, *args: Any, **kwargs: Any) -> Any:
            raise NotImplementedError

    return AssumedChatModel
