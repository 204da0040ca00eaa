"""What one hook does with the calls of a tool, on every way through it."""

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from langchain.agents.middleware import ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from stacklint.snapshot import Site
from stacklint.snapshot.policy import REACHES, Reach
from stacklint.syntax.builders import FunctionNode
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.branches import Branch, holds, is_same, parts_of
from stacklint.worker.probe.proof.call_inputs import Calls
from stacklint.worker.probe.proof.inputs import Inputs
from stacklint.worker.probe.proof.tool_functions import bodies_of
from stacklint.worker.probe.proof.values import ABSENT, Entries, Items, Modelled, NotKnown, NotUnderstood, Ref, Unknown
from stacklint.worker.source.functions import syntax_of

T = TypeVar("T")
_FIELDS = ("tool", "state", "runtime")
_RESULT = "the result of the tool"
_OWN_ANSWER = "an answer of its own, which may be the work of the tool"


@dataclass(frozen=True)
class HookLimit:
    at_most: Reach = "runs"
    why: str = ""
    """What a call that gets that far depends on. Empty if none is held back."""
    site: Site | None = None


def widest(verdicts: Iterable[HookLimit]) -> HookLimit:
    return max(verdicts, key=lambda each: (REACHES.index(each.at_most), bool(each.why)), default=HookLimit("refused"))


def _going_on(path: Branch) -> HookLimit:
    return HookLimit("pauses" if path.has_asked else "runs", *(path.doubt or ()))


@dataclass(frozen=True)
class HandOver:
    """What a `wrap_tool_call` hook does with the calls, and what it hands to the next."""

    verdict: HookLimit
    passed_on: Calls | None
    """What the next hook gets. None if the hook may hand it another call, state or runtime."""
    supplied: tuple[Any, ...] = ()
    """The tools that it may put in the request's place. Each is a live one, or unknown."""
    is_lost: bool = False
    """The hook hands on its request, or a copy, after code that was not followed has had it."""
    may_edit: bool = False
    """The call may have other arguments afterwards."""
    may_do_the_work: bool = False
    """The hook may answer in the tool's place, so no hook behind it holds the call back."""
    may_ask: bool = False


def around_tool(inputs: Inputs, hook: Any, calls: Calls) -> HandOver:
    request = inputs.request
    first = inputs.content(request).known
    verdicts: list[HookLimit] = []
    passed: list[Calls | None] = []
    supplied: list[Any] = []
    lost: list[Any] = []

    def handler(arguments: list[Any], named: dict[str, Any]) -> Any:
        verdicts.append(_going_on(inputs.here()))
        for option in inputs.options_of([*arguments, *named.values(), None][0]):
            given = inputs.content(option)
            if isinstance(option, Ref) and isinstance(given, Unknown):
                lost.append(option)
                continue
            known = given.known if isinstance(given, Entries) else {}
            is_kept = all(known.get(name) is first[name] and _is_untouched(inputs, first[name]) for name in _FIELDS)
            passed.append(_calls_in(inputs, known.get("tool_call"), calls) if is_kept else None)
            tools = [] if known.get("tool") is first["tool"] else inputs.options_of(known.get("tool", Unknown("")))
            supplied.extend(
                each for each in tools if each is not None and not holds(inputs.options_of(first["tool"]), each)
            )
        return inputs.unknown(Unknown(_RESULT))

    ends = inputs.endings(hook, [request, Modelled(handler)])
    handed = len(verdicts)
    for end in ends if calls.tool else ():
        inputs.resume(end)
        if inputs.why(end.value) != _RESULT and _answers_by_itself(inputs, end.value):
            verdicts.append(replace(_going_on(end), why=_OWN_ANSWER, site=None))
    works = len(verdicts) > handed
    if None in passed:
        return HandOver(widest(verdicts), None, tuple(supplied), bool(lost), True, works, inputs.may_ask)
    may_edit = any(each is not calls for each in passed)
    is_agreed = bool(passed) and all(each == passed[0] for each in passed)
    passed_on = passed[0] if is_agreed else Calls(calls.tool)
    return HandOver(widest(verdicts), passed_on, (), bool(lost), may_edit, works, inputs.may_ask)


def _answers_by_itself(inputs: Inputs, answer: Any) -> bool:
    """Whether the hook may do the tool's work: the answer comes of an effect, or no other code could do that work."""
    bodies = bodies_of(inputs.tool) if is_a(inputs.tool, "BaseTool") else []
    if inputs.effects and (holds(inputs.options_of(inputs.tool), None) or (bodies and all(map(_only_raises, bodies)))):
        return True
    contents = (inputs.content(each) for each in inputs.options_of(answer))
    texts = (each.known.get("content") if isinstance(each, Entries) else each for each in contents)
    return any(inputs.why(option) in inputs.results_of_work for each in texts for option in inputs.options_of(each))


def _only_raises(body: Any) -> bool:
    syntax = syntax_of(body.__code__) if hasattr(body, "__code__") else None
    statements = syntax.body if isinstance(syntax, FunctionNode) else []
    return isinstance(next((each for each in statements if not isinstance(each, ast.Expr)), None), ast.Raise)


def _is_untouched(inputs: Inputs, value: Any) -> bool:
    return (
        value not in inputs.heap
        if isinstance(inputs.content(value), Entries | Unknown) and not isinstance(value, Unknown)
        else True
    )


def _calls_in(inputs: Inputs, tool_call: Any, calls: Calls) -> Calls | None:
    call = inputs.content(tool_call)
    if not (isinstance(call, Entries) and is_same(call.known.get("name"), inputs.name)):
        return None
    if (arguments := call.known.get("args")) is inputs.arguments and arguments not in inputs.heap:
        return calls
    try:
        known = inputs.plain(arguments)
    except (NotKnown, TypeError):
        known = None
    return Calls(calls.tool, known, has_more=False) if isinstance(known, dict) else Calls(calls.tool)


@dataclass(frozen=True)
class Review:
    """What an `after_model` hook does with a reply that holds the call."""

    verdict: HookLimit
    may_add_calls: bool = True
    """Or change the calls of the reply."""
    may_add_messages: bool = True


def after_reply(inputs: Inputs, hook: Any, jumps: Iterable[str], behind: Iterable[type]) -> Review:
    """`jumps` are those that the graph follows. Other hooks have put messages of the kinds `behind` after the reply."""
    messages = inputs.with_reply(*behind)
    state, reviews = inputs.state(messages), []
    for end in inputs.endings(hook, [state, inputs.runtime]):
        inputs.resume(end)
        reviews += [
            _review(inputs, end, update, list(jumps), state, messages) for update in inputs.options_of(end.value)
        ]
    verdict = widest(each.verdict for each in reviews)
    return Review(verdict, any(each.may_add_calls for each in reviews), any(each.may_add_messages for each in reviews))


def may_call_unasked(inputs: Inputs, hook: Any) -> bool:
    """Whether an `after_model` hook may add a call to a reply that has other calls, or none."""
    calls = inputs.content(inputs.reply).known["tool_calls"]
    inputs.first_contents[calls] = Items(list, (), inputs.other_call)
    return after_reply(inputs, hook, ("end", "model"), ()).may_add_calls


def _review(inputs: Inputs, end: Branch, update: Any, jumps: list[str], state: Any, history: Any) -> Review:
    content = Entries(dict) if update is None else inputs.content(update)
    if not (isinstance(content, Entries) and content.kind is dict and not content.rest):
        return Review(replace(_going_on(end), why=inputs.why(update)))
    if _jumps(inputs, content, jumps):
        return Review(HookLimit("refused"), may_add_calls=False, may_add_messages=False)
    added = inputs.content(content.known.get("messages", Items(list)))
    added = added if isinstance(added, Items) else Items(list, (), content.known["messages"])
    messages = [option for each in parts_of(added) if each is not ABSENT for option in inputs.options_of(each)]
    replies = [inputs.reply, *(each for each in messages if not _is_other_message(inputs, each))]
    may_add = (
        history in inputs.heap
        or state in inputs.heap
        or not all(_has_only_given_calls(inputs, each) for each in replies)
    )
    is_stopped = not may_add and any(_stops_the_call(inputs, each, replies[1:]) for each in added.certain)
    # A copy with another id stands behind the answers that other hooks have given to its calls.
    may_add = may_add or any(
        _id_of(inputs, each) is not _id_of(inputs, inputs.reply) and _calls_of(inputs, each) for each in replies
    )
    return Review(
        HookLimit("refused") if is_stopped else _going_on(end),
        may_add,
        any(each is not inputs.reply for each in messages),
    )


def _jumps(inputs: Inputs, update: Entries, jumps: list[str]) -> bool:
    target = update.known.get("jump_to")
    options = target.options if isinstance(target, Unknown) and target.options else [target]
    return all(isinstance(each, str) and each in jumps for each in options)


def _is_other_message(inputs: Inputs, message: Any) -> bool:
    kind = inputs.kind_of(message)
    return (
        kind is not None
        and kind.__name__ in ("ToolMessage", "HumanMessage", "SystemMessage")
        and issubclass(kind, BaseMessage)
    )


def _calls_of(inputs: Inputs, reply: Any) -> list[Any] | None:
    """None if they are not known."""
    content = inputs.content(reply)
    is_reply = isinstance(content, Entries) and content.kind is AIMessage
    lists = (
        [inputs.content(each) for each in inputs.options_of(content.known.get("tool_calls"))] if is_reply else [None]
    )
    if not all(isinstance(each, Items) for each in lists) or (
        "additional_kwargs" in content.known and reply is not inputs.reply
    ):
        return None
    return [
        call
        for items in lists
        if isinstance(items, Items)
        for part in parts_of(items)
        if part is not ABSENT
        for call in inputs.options_of(part)
    ]


def _has_only_given_calls(inputs: Inputs, reply: Any) -> bool:
    calls, given = _calls_of(inputs, reply), (inputs.tool_call, inputs.other_call)
    is_unchanged = not any(each in inputs.heap for each in (*given, inputs.arguments))
    return calls is not None and is_unchanged and all(holds(given, call) for call in calls)


def _id_of(inputs: Inputs, message: Any) -> Any:
    content = inputs.content(message)
    return content.known.get("id") if isinstance(content, Entries) else None


def _stops_the_call(inputs: Inputs, message: Any, replies: list[Any]) -> bool:
    """Whether the message answers the call, or is the last reply and lacks the call."""
    content = inputs.content(message)
    if isinstance(content, Entries) and content.kind is ToolMessage:
        is_new = "id" not in content.known  # Else it may take the place of an earlier message.
        return (
            is_new
            and content.known.get("tool_call_id") is inputs.call_id
            and all(each is inputs.reply for each in replies)
        )
    if _id_of(inputs, message) not in (None, _id_of(inputs, inputs.reply)):
        return False  # It may take the place of an earlier message.
    return holds(replies, message) and not any(
        holds(_calls_of(inputs, each) or (), inputs.tool_call) for each in replies
    )


def before_reply(inputs: Inputs, hook: Any, *, may_end: bool, is_first: bool) -> HookLimit:
    """A `before_agent` or `before_model` hook, when the user has just spoken."""

    def verdicts() -> Iterator[HookLimit]:
        for end in inputs.endings(hook, [inputs.state(inputs.opening(is_first=is_first)), inputs.runtime]):
            inputs.resume(end)
            for update in map(inputs.content, inputs.options_of(end.value)):
                if not (isinstance(update, Entries) and _jumps(inputs, update, ["end"] if may_end else [])):
                    yield replace(_going_on(end), at_most="runs")  # A question here is about something else.

    return widest(verdicts())


def around_model(inputs: Inputs, hook: Any, *, is_first: bool) -> HookLimit:
    """A `wrap_model_call` hook holds every call back if it answers in the model's place."""
    verdicts: list[HookLimit] = []

    def handler(_arguments: list[Any], _named: dict[str, Any]) -> Any:
        verdicts.append(replace(_going_on(inputs.here()), at_most="runs"))
        return inputs.unknown(Unknown("the model's reply"))

    for end in inputs.endings(hook, [inputs.model_request(is_first=is_first), Modelled(handler)]):
        inputs.resume(end)
        if not verdicts and any(_calls_of(inputs, each) != [] for each in inputs.options_of(end.value)):
            verdicts.append(HookLimit("runs", inputs.why(end.value)))
    return widest(verdicts)


def may_extend_reply(inputs: Inputs, hook: Any) -> bool:
    """Whether a `wrap_model_call` hook may put further messages behind the model's reply."""

    def handler(_arguments: list[Any], _named: dict[str, Any]) -> Any:
        inputs.may_throw(Unknown("an error of the model"))
        return inputs.model_response()

    def is_one_reply(value: Any) -> bool:
        content = inputs.content(value)
        if isinstance(content, Entries) and content.kind is ModelResponse:
            result = inputs.content(content.known.get("result"))
            is_single = isinstance(result, Items) and result.is_whole and len(result.certain) == 1
            return is_single and is_one_reply(result.certain[0])
        return inputs.kind_of(value) is AIMessage

    for end in inputs.endings(hook, [inputs.model_request(is_first=False), Modelled(handler)]):
        inputs.resume(end)
        if not all(map(is_one_reply, inputs.options_of(end.value))):
            return True
    return False


def when_gated(inputs: Inputs, when: Any) -> HookLimit:
    """The `when` of a gate, which gets no tool unless the gate asks for each call by itself."""
    request = inputs.content(inputs.request)
    given = inputs.new(replace(request, known=request.known | {"tool": Unknown("the tool")}))
    inputs.protected.add(given)
    for end in inputs.endings(when, [given]):
        inputs.resume(end)
        if (truth := inputs.truth(end.value)) is not True:
            return (
                replace(_going_on(end), at_most="runs")
                if truth is False
                else HookLimit("runs", inputs.why(end.value), inputs.site)
            )
    return HookLimit("pauses")


def asks_first(inputs: Inputs, function: Any) -> HookLimit:
    """The body of a tool: whether it does nothing before a person has answered. Even a fixed text may be its work."""
    hints = getattr(function, "__annotations__", {}).items()
    given = {
        name: Unknown("its arguments", kind=str) for name, hint in hints if hint in (str, "str") and name != "return"
    }
    ends = inputs.endings(function, [], {**given, "**": Unknown("its arguments")})
    if inputs.may_ask and not inputs.acts_unasked and all(end.has_asked for end in ends):
        return HookLimit("pauses")
    return HookLimit("runs", "something that it does before it asks, or in place of asking" if inputs.may_ask else "")


def understood(evaluate: Callable[[], T], otherwise: Callable[[HookLimit], T]) -> T:
    try:
        return evaluate()
    except NotUnderstood as error:
        return otherwise(HookLimit("runs", str(error)))


def hook_limit(evaluate: Callable[[], HookLimit]) -> HookLimit:
    return understood(evaluate, lambda verdict: verdict)
