"""The calls that run an agent, and what they are given. They are also looked for in the snapshot's `callers`."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from stacklint.kit.code.modes import builds_behind, is_build_of, same_object
from stacklint.kit.code.search import project_of
from stacklint.snapshot import Agent, Snapshot
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.syntax.candidates import passed_as, stored_in
from stacklint.syntax.mappings import Entry
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Codebase, Value

_RUNNERS = ("invoke", "ainvoke", "stream", "astream", "stream_events", "astream_events")
_CALLING_LATER = ("to_thread", "run_in_threadpool", "partial", "submit")
_OF_ONE_JOB = re.compile(r"(?<![a-z])(job|ticket|task|run|request|case|trace)_id")
_MAKING_IDS = ("uuid", "token_", "time", "now", "rand", "ulid", "ULID")
_TYPED_DICTS = (
    "RunnableConfig", "HITLResponse", "ApproveDecision", "EditDecision", "RejectDecision", "RespondDecision", "Action",
)  # fmt: skip


def code_around(snapshot: Snapshot) -> Codebase:
    """The files that the target imported, and its callers. Not those that were only opened, as by a search."""
    kept = vars(snapshot)
    if "_code_around" not in kept:
        building = {site.path for agent in snapshot.agents for site in agent.place.sites}
        sources = {path: each for path, each in snapshot.sources.items() if each.module or path in building}
        is_all = len(sources) == len(snapshot.sources) and not snapshot.callers.sources
        own = Codebase(snapshot.callers.sources | sources, modules=snapshot.callers.modules)
        kept["_code_around"] = project_of(snapshot) if is_all else own
    project: Codebase = kept["_code_around"]
    return project


def mentions(snapshot: Snapshot, *names: str) -> Iterator[Value]:
    """As `occurrences`, in the `code_around`."""
    return (value for name in names for value in code_around(snapshot).spelled(name))


@dataclass(frozen=True)
class Run:
    """A call of `invoke` or the like, on any object."""

    call: Value
    receiver: Value
    skipped: int = 0
    """The arguments before the method's own, as in `to_thread(agent.invoke, state)`."""

    @cached_property
    def builds(self) -> list[Value]:
        return list(builds_behind(self.receiver))

    def is_of(self, agent: Agent) -> bool:
        """Whether it runs this agent, and is not known to run another."""
        return bool(self.builds) and all(is_build_of(build, agent.place) for build in self.builds)

    @property
    def input(self) -> Value | None:
        return self.call.argument("input", self.skipped)

    @property
    def config(self) -> Value | None:
        return self.call.argument("config", self.skipped + 1)

    @property
    def thread(self) -> Entry | None:
        """The `thread_id` of its config, or of a `with_config` on the way."""
        entries = given_entries(self.config)
        entries += [entry for step in self.receiver.unfolded(same_object) for entry in preset_entries(step)]
        inner = [each for entry in entries if entry.key == "configurable" for each in given_entries(entry.value)]
        return next((entry for entry in (*inner, *entries) if entry.key == "thread_id"), None)

    @property
    def loop(self) -> ast.AST | None:
        """The innermost loop that repeats the call. One over its stream does not."""
        loops = (above for above in self.call.ancestors() if isinstance(above, ast.For | ast.AsyncFor | ast.While))
        return next((each for each in loops if self.call.node not in ast.walk(getattr(each, "iter", ast.Pass()))), None)

    @property
    def is_in_streamlit_script(self) -> bool:
        """Streamlit runs the top level of a script again for each message."""
        imported = (node.name for node in self.call.body.nodes if isinstance(node, ast.alias))
        return isinstance(self.call.body.node, ast.Module) and "streamlit" in imported

    def evaluating(self, value: Value) -> Value | None:
        """The node of the run's own function that evaluates a value, itself or through calls."""
        return next((each for each in (value, *value.body.calls) if each.body.node is self.call.body.node), None)

    def is_from_outside(self, value: Value | None) -> bool:
        """Whether a value depends on a parameter of the run's own function."""
        steps = (each for each in (value.dependencies() if value else ()) if each.body.node is self.call.body.node)
        return any(each.is_open_parameter for each in steps)

    @property
    def keeps_thread(self) -> bool:
        """Whether it may get the same `thread_id` the next time, where others make a new one for each run."""
        if self.thread and _OF_ONE_JOB.search(ast.unparse(self.thread.value.node)):
            return False
        origins = given(self.thread.value if self.thread else None)
        return any(not any(map(self._is_new_each_time, origin.dependencies())) for origin in origins)

    def _is_new_each_time(self, value: Value) -> bool:
        here = self.evaluating(value)
        is_made = value.called().startswith(_MAKING_IDS)
        if self.loop:
            is_item = isinstance(value.node, ast.Name) and isinstance(value.node.ctx, ast.Store) and not value.earlier()
            return (is_made or is_item) and here is not None and self.loop in here.ancestors()
        # A caller that makes the id in its call keeps it nowhere.
        is_unkept = is_made and any(each.callee() for each in map(value.at, value.ancestors()))
        return is_unkept or (is_made and here is not None and not _is_remembered(here))

    @property
    def sends_one_turn(self) -> bool:
        """Whether its input is written out, and has no earlier turn: only a checkpointer could bring those."""
        histories = [entry.value for entry in given_entries(self.input) if entry.key == "messages"]
        return bool(histories) and all(_is_one_turn(origin) for each in histories for origin in given(each))


def runs_in(snapshot: Snapshot) -> list[Run]:
    kept = vars(snapshot)
    if "_runs" not in kept:
        kept["_runs"] = list(filter(None, map(_run_at, mentions(snapshot, *_RUNNERS))))
    return list(kept["_runs"])


def _run_at(method: Value) -> Run | None:
    match method.node, method.parent:
        case ast.Attribute(value=receiver), ast.Call() as call if method.is_called:
            return Run(method.at(call), method.at(receiver))
        case ast.Attribute(value=receiver), ast.Call(args=[first, *_]) as call if first is method.node:
            return Run(method.at(call), method.at(receiver), 1) if last_name(call) in _CALLING_LATER else None
    return None


def _is_remembered(value: Value) -> bool:
    statement = next((above for above in value.ancestors() if isinstance(above, ast.stmt)), None)
    return isinstance(statement, ast.Assign) and "session_state" in ast.unparse(statement.targets[0])


def _is_one_turn(messages: Value) -> bool:
    if isinstance(messages.node, ast.arg):
        return last_name(messages.node.annotation or messages.node) == "str"
    if not isinstance(messages.node, ast.List):
        return isinstance(messages.node, ast.JoinedStr | ast.Constant) or messages.called() in ("input", "HumanMessage")
    items = [item for item in messages.node.elts if "system" not in ast.unparse(item)[:20].lower()]
    uses = messages.variable.uses() if messages.variable else ()
    is_kept = any(not isinstance(use.parent, ast.Dict | ast.keyword) for use in uses)
    is_stored = isinstance(messages.parent, ast.Assign | ast.AnnAssign) and not messages.variable
    return len(items) == 1 and not isinstance(items[0], ast.Starred) and not (is_kept or is_stored)


def is_constructor_call(call: Value) -> bool:
    names = [name.split(".") for name in call.library_names()]
    return any(name[0] in ("langchain", "deepagents") and name[-1] in CONSTRUCTORS for name in names)


def given(value: Value | None) -> list[Value]:
    """The origins of a value, also through `self` and through a function's callers."""
    return [origin for origin in value.unfolded(_behind) if not _behind(origin)] if value else []


def _behind(origin: Value) -> list[Value]:
    match origin.node:
        case ast.Attribute():
            return stored_in(origin)
        case ast.arg(arg=name) if not origin.body.caller:
            return list(passed_as(origin.body, name))
    return []


def given_entries(mapping: Value | None) -> list[Entry]:
    """The entries of each dict that it is `given` as, be that written as one of the libraries' typed dicts."""
    entries: list[Entry] = []
    for origin in given(mapping):
        entries += _keyword_entries(origin) if origin.called() in _TYPED_DICTS else []
        for within in {each.body.node: each.body for each in (origin, mapping or origin)}.values():
            entries += origin.entries(within)
    return list({entry.written.node: entry for entry in entries}.values())


def is_written_dict(origin: Value) -> bool:
    """Whether all that the dict starts with is written out."""
    for part in origin.parts():
        is_call = part.called() in ("dict", *_TYPED_DICTS)
        if not (isinstance(part.node, ast.Dict) or (is_call and all(each.arg for each in _keywords(part)))):
            return False
    return True


def preset_entries(call: Value) -> list[Entry]:
    """What a call of `with_config` sets. Nothing for any other node."""
    if last_name(call.node) != "with_config" or not isinstance(call.node, ast.Call):
        return []
    keywords = [entry for entry in _keyword_entries(call) if entry.key != "config"]
    return [*given_entries(call.argument("config", 0)), *keywords]


def _keywords(call: Value) -> list[ast.keyword]:
    return call.node.keywords if isinstance(call.node, ast.Call) else []


def _keyword_entries(call: Value) -> list[Entry]:
    return [Entry(each.arg, call.at(each), call.at(each.value), call) for each in _keywords(call) if each.arg]


def owner_read(key: Value) -> Value | None:
    """The `x` of `x.key`, `x["key"]`, `x.get("key")` or `getattr(x, "key")`."""
    match key.node, key.parent:
        case ast.Attribute(value=owner, ctx=ast.Load()), _:
            return key.at(owner)
        case ast.Constant(), ast.Subscript(value=owner, ctx=ast.Load()):
            return key.at(owner)
        case ast.Constant(), ast.Call(func=ast.Attribute(value=owner, attr="get" | "pop"), args=[first, *_]):
            return key.at(owner) if first is key.node else None
        case ast.Constant(), ast.Call(func=ast.Name(id="getattr"), args=[owner, *_]):
            return key.at(owner)
    return None


def read_from_config(name: str, snapshot: Snapshot) -> Value | None:
    """Where the project's own code may take a value of this name out of a run's config."""
    for owner in filter(None, map(owner_read, mentions(snapshot, name))):
        nodes = (each.node for each in (owner, *owner.origins()) if isinstance(each.node, ast.expr | ast.arg))
        texts = (ast.unparse(node).lower() for node in nodes)
        if any(word in text for text in texts for word in ("conf", "cfg", "execution_info", "metadata")):
            return owner
    return None
