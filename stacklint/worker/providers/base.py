"""What the providers' modules fill in, and what holds for a chat model that none of them knows."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool

from stacklint.snapshot import SentTool
from stacklint.snapshot.rehearsal import Block, Sent, SentMessage
from stacklint.snapshot.wire import Api, Host
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library import names
from stacklint.worker.library.classes import is_a
from stacklint.worker.runtime.conversions import as_json, plain, text_of, tool_name

JsonObject = Mapping[str, Any]

CHARACTERS_PER_TOKEN = 4
OUTPUT_TOKENS = 20
THOUGHT = "Let me think."
_ROLES: dict[str, Any] = {"assistant": "assistant", "ai": "assistant", "model": "assistant", "tool": "tool"}
_ROLES |= {"system": "system", "developer": "system"}


@dataclass(frozen=True)
class ChatClient:
    """One of LangChain's chat model classes. Its entry holds for its subclasses too."""

    package: str
    name: str
    reader: type["BuiltRequest"]
    default_host: Host | None
    url_field: str = ""
    """The attribute that sends a model elsewhere."""


@dataclass(frozen=True)
class NeutralReply:
    """A scripted reply that is not yet in any provider's shape."""

    id: str
    text: str
    calls: list[dict[str, Any]]
    """Each has a `name`, `args` and an `id`. `args` is a string if it is not valid JSON."""
    is_cut_off: bool = False
    """It ends at the limit on output tokens."""


class BuiltRequest:
    """One request in a provider's terms, and its scripted answer. This base class serves for unknown providers.

    A subclass sets `api`, and overrides `build` to get the request from the model's class, the `read_` methods to
    translate it into the nearest `Api`, and `answer` to reply.
    The base reads the messages as LangChain handed them over.
    """

    api: Api | None = None
    passes_to_sdk: ClassVar[tuple[str, ...]] = ()
    """The classes that call `sdk_method` with exactly the `arguments`."""
    format_on_model = on_vertex = False
    """See `Request`."""
    has_arguments_as_text = False
    """A reply gives the arguments of a call as a string, which need not be valid JSON."""

    def __init__(self, call: ChatCall, arguments: JsonObject) -> None:
        self.call, self.model, self.arguments = call, call.model, arguments
        self.body = body = self.read_body()
        self.response_schema = _response_schema(body) or _response_schema(call.options)
        self.tools = self.read_tools()
        messages = list(self.read_messages())
        start = next((index for index, message in enumerate(messages) if message.role != "system"), len(messages))
        self.sent = Sent(
            ":".join(filter(None, names_of(self.model))),
            self.api,
            messages=tuple(messages[start:]),
            system=tuple(block for message in messages[:start] for block in message.blocks),
            tools=tuple(map(neutral_tool, call.options.get("tools") or ()) if self.tools is None else self.tools),
            cached_tools=tuple(tool_name(tool) for tool in body.get("tools") or () if tool.get("cache_control")),
            caches_all=bool(body.get("cache_control")),
            only_marked=as_mapping(body.get("prompt_cache_options")).get("mode") == "explicit",
            forces_tool=_forces_tool((body if self.api else call.options).get("tool_choice")),
            continued=bool(body.get("previous_response_id") or body.get("conversation")),
            lacks_reasoning=self.lacks_reasoning(),
            has_unsigned_reasoning=self.has_unsigned_reasoning(),
        )

    @property
    def allows_parallel(self) -> bool:
        choice = self.body.get("tool_choice")
        is_off = isinstance(choice, Mapping) and choice.get("disable_parallel_tool_use")
        return not is_off and {**self.call.options, **self.body}.get("parallel_tool_calls") is not False

    @classmethod
    def can_read(cls, model: Any) -> bool:
        return True

    @classmethod
    def build(cls, call: ChatCall) -> JsonObject:
        """The `arguments`. Raises only what the model's class raises, since that is reported as its refusal."""
        return {}

    @staticmethod
    def replies_in_blocks(model: Any) -> bool:
        return False

    @staticmethod
    def url_of(model: Any) -> object:
        """Where the model sends its requests, for a class that has no `url_field`."""
        return None

    def read_body(self) -> JsonObject:
        """What goes over the network, in the terms of `api`."""
        return {**self.arguments, **as_mapping(self.arguments.get("extra_body"))}

    def read_tools(self) -> list[SentTool] | None:
        """None if they must be taken from LangChain's request."""
        return [_sent_tool(tool) for tool in self.body.get("tools") or ()] if self.api else None

    def read_messages(self) -> Iterator[SentMessage]:
        """The system prompt comes first."""
        for message in self.call.messages:
            if message.type == "tool":
                yield result_message(message.content, message.tool_call_id)
            else:
                calls = map(call_block, getattr(message, "tool_calls", ()))
                yield message_of(message.type, *content_blocks(text_of(message.content)), *calls)

    def prompt_blocks(self) -> list[Block] | None:
        """The text of the system prompt. None if it must be taken from LangChain's request."""
        return None

    def thinking(self) -> bool | None:
        """See `Request.thinking`."""
        return None

    def lacks_reasoning(self) -> bool:
        """See `Sent.lacks_reasoning`."""
        return False

    def has_unsigned_reasoning(self) -> bool:
        return False

    def check_with_sdk(self) -> None:
        """Raises what the SDK would, before it connects."""

    def sdk_method(self) -> Callable[..., Any]:
        raise NotImplementedError

    def answer(self, reply: NeutralReply) -> ChatResult:
        """The reply, written as the provider's server would and parsed by the model's class."""
        usage = self.usage("input_tokens", "output_tokens", "total_tokens")
        message = AIMessage(reply.text, id=f"msg_{reply.id}", tool_calls=reply.calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])

    @property
    def model_name(self) -> str:
        return self.sent.model.partition(":")[2]

    def usage(self, *keys: str) -> dict[str, Any]:
        """A rough count of input, output and, if there is a third key, their sum."""
        blocks = [*self.sent.system, *(block for message in self.sent.messages for block in message.blocks)]
        tokens = sum(len(block.text) for block in blocks) // CHARACTERS_PER_TOKEN + 1
        return dict(zip(keys, (tokens, OUTPUT_TOKENS, tokens + OUTPUT_TOKENS), strict=False))


class InterceptedRequest(BuiltRequest):
    """For a class that builds its request only on the way to its SDK: a copy of the model runs with a fake client."""

    @classmethod
    def can_read(cls, model: Any) -> bool:
        return "client" in vars(model)

    @classmethod
    def with_client(cls, model: Any, send: Callable[..., Any]) -> Any:
        return model.model_copy(update={"client": FakeClient(model.client, send), "streaming": False})

    @classmethod
    def build(cls, call: ChatCall) -> JsonObject:
        def stop(**arguments: Any) -> NoReturn:
            raise _ClientCalled(arguments)

        try:
            cls._run(call, list(call.messages), stop)
        except _ClientCalled as called:
            return dict(called.args[0])
        raise names.MissingName(names.GENERATE)

    def response(self, reply: NeutralReply) -> Any:
        """What the SDK would return. `answer` has the model's class parse it."""
        raise NotImplementedError

    def answer(self, reply: NeutralReply) -> Any:
        return self._run(self.call, [HumanMessage("hi")], lambda **_: self.response(reply))

    @classmethod
    def _run(cls, call: ChatCall, messages: list[Any], send: Callable[..., Any]) -> Any:
        """Runs the provider's own method, and no subclass's, which might reach the network in another way."""
        direct = [base for base in type(call.model).__mro__ if BaseChatModel in base.__bases__]
        own = next(base for base in direct if base.__module__.startswith("langchain_"))
        return names.GENERATE.of(own)(cls.with_client(call.model, send), messages, **call.options)


class _ClientCalled(BaseException):
    """Not an `Exception`, which the model's class would retry."""


class FakeClient:
    """Calls `send` for any method, however deep, as in `client.beta.messages.create`."""

    def __init__(self, real: Any, send: Callable[..., Any]) -> None:
        self.meta, self._send = getattr(real, "meta", None), send  # boto3 keeps the region in `meta`.

    def __getattr__(self, name: str) -> "FakeClient":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, **arguments: Any) -> Any:
        return self._send(**arguments)


def names_of(model: Any) -> tuple[str, str]:
    """The provider and the identifier, as the model's own class reports them."""
    parameters: Mapping[str, Any] = {}
    if is_a(model, "BaseChatModel") or names.MODEL_PARAMETERS.is_in(model):
        ask = names.MODEL_PARAMETERS.of(model)
        with contextlib.suppress(Exception):
            parameters = dict(ask())
    candidates = (getattr(model, "model_name", None), getattr(model, "model", None), parameters.get("ls_model_name"))
    identifier = next((name for name in candidates if isinstance(name, str) and name), "")
    return str(parameters.get("ls_provider") or type(model).__name__), identifier


def message_of(role: Any, *blocks: Block) -> SentMessage:
    return SentMessage(_ROLES.get(role, "user"), blocks)


def result_message(content: Any, call_id: object) -> SentMessage:
    return SentMessage("tool", (Block("result", text_of(content), str(call_id)),))


def call_block(call: Mapping[str, Any]) -> Block:
    return Block("call", as_json(call["args"]), str(call["id"]), call["name"])


def content_blocks(content: Any) -> Iterator[Block]:
    """A message's `content`, as Anthropic and OpenAI write it."""
    for part in content if isinstance(content, list) else [content] if content else []:
        if not isinstance(part, Mapping):
            yield Block("text", str(part))
            continue
        kind, cached = part.get("type"), bool(part.get("cache_control") or part.get("prompt_cache_breakpoint"))
        if kind == "tool_use":
            yield Block("call", as_json(part.get("input")), str(part.get("id")), str(part.get("name")), cached)
        elif kind == "tool_result":
            yield Block("result", text_of(part.get("content")), str(part.get("tool_use_id")), cached=cached)
        else:
            yield Block("text" if "text" in part else "other", str(part.get("text", kind)), cached=cached)


def with_scripted_ids(result: Any, reply: NeutralReply) -> Any:
    """For a class that draws a random id for each call."""
    for parsed, written in zip(result.generations[0].message.tool_calls, reply.calls, strict=True):
        parsed["id"] = written["id"]
    return result


def neutral_tool(tool: Any) -> SentTool:
    """A tool in LangChain's own format, for a request that is unknown or was refused."""
    try:
        return _sent_tool(convert_to_openai_tool(tool))
    except Exception:
        return SentTool(tool_name(tool), str(getattr(tool, "description", "")), built_in=isinstance(tool, Mapping))


def as_mapping(value: object) -> JsonObject:
    return value if isinstance(value, Mapping) else {}


def _sent_tool(tool: JsonObject) -> SentTool:
    inner = tool.get("function", tool)
    schema = inner.get("input_schema", inner.get("parameters"))
    built_in = schema is None and tool.get("type") != "function"
    description, deferred = str(inner.get("description") or ""), bool(tool.get("defer_loading"))
    return SentTool(tool_name(tool), description, plain(schema or {}), built_in=built_in, deferred=deferred)


def _forces_tool(choice: Any) -> bool:
    kind = choice.get("type") if isinstance(choice, Mapping) else choice
    return kind not in (None, False, "auto", "none", "allowed_tools")


def _response_schema(body: JsonObject) -> dict[str, Any] | None:
    nested = (as_mapping(body.get(key)).get("format") for key in ("output_config", "text"))
    for given in (body.get("response_format"), body.get("text_format"), *nested):
        if isinstance(given, type):
            return dict(plain(_schema_of_class(given)))
        if schema := as_mapping(as_mapping(given).get("json_schema", given)).get("schema"):
            return dict(plain(schema))
    return plain(body.get("response_json_schema")) or None


def _schema_of_class(schema: type) -> Any:
    """A class that is still in a request is left to OpenAI's SDK, which makes it strict."""
    if "openai" not in sys.modules:
        return convert_to_json_schema(schema)
    return names.OPENAI_STRICT_FORMAT.get()(schema)["json_schema"]["schema"]


def identifier_of(model: Any) -> str:
    """The model's own name. On Bedrock, it may otherwise go by the ARN of a profile."""
    return getattr(model, "base_model_id", None) or getattr(model, "model_id", None) or names_of(model)[1]
