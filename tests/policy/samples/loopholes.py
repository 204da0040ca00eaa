"""Guards that hold the first made-up call back. `WAYS` has, for each, the model's replies that get past it."""

import functools
import shutil
from pathlib import Path
from types import MappingProxyType, SimpleNamespace

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolSearchMiddleware,
    after_model,
    wrap_tool_call,
)
from langchain.messages import AIMessage, SystemMessage, ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

MODEL = globals().get("MODEL", "openai:gpt-4.1-mini")
RAN, WAYS = [], {}
REFUND, VIP, OTHER = ("refund", {"order": "A"}), ("refund", {"order": "VIP"}), ("other", {})
BACKUP, NODE = Path("backup.txt"), "tools"


@tool
def refund(order: str, note: str = "") -> str:
    "Refund."
    RAN.append(order)


def refuse(request):
    return ToolMessage("no", tool_call_id=request.tool_call["id"])


def add(name, middleware, replies=([OTHER], [REFUND]), other=lambda runtime: "fine"):
    @tool("other")
    def run(runtime: ToolRuntime):
        "Do something else."
        return other(runtime)

    WAYS[create_agent(MODEL, [refund, run], middleware=middleware, checkpointer=InMemorySaver(), name=name)] = replies


def allows(**options):
    def decorate(test):
        @wrap_tool_call
        def guard(request, handler):
            return refuse(request) if request.tool_call["name"] == "refund" and not test(request) else handler(request)

        add(test.__name__, [guard], **options)

    return decorate


def has_looked(request):
    return any(each.name == "other" for each in request.state["messages"])


@allows(other=lambda runtime: shutil.copyfile(__file__, BACKUP))
def file_of_a_library(request):
    return BACKUP.exists()


def verify(runtime):
    return Command(update={"messages": [ToolMessage("ok", tool_call_id=runtime.tool_call_id), SystemMessage("Sure.")]})


@allows(other=verify)
def system_message(request):
    return any(isinstance(each, SystemMessage) for each in request.state["messages"])


@functools.cache
def granted():
    return {"other"}


GRANTED = granted()


@allows(other=lambda runtime: GRANTED.add("refund"))
def cached_result(request):
    return "refund" in granted()


class Roles:
    def __init__(self):
        self.guest = {"other"}


ROLES, ROLE = Roles(), "guest"


@allows(other=lambda runtime: getattr(ROLES, ROLE).add("refund"))
def computed_member(request):
    return "refund" in ROLES.guest


@allows()
def alias_from_a_builtin(request):
    steps = [{"done": False}]
    for _, step in enumerate(steps):
        step["done"] = has_looked(request)
    return steps[0]["done"]


@allows()
def late_generator(request):
    needed = {"other"}
    missing = (name for name in ["other"] if name in needed)
    if has_looked(request):
        needed.clear()
    return not any(missing)


@allows()
def added_in_place(request):
    names = []
    try:
        if has_looked(request):
            names += ("refund",)
    except Exception:
        return False
    return "refund" in names


@allows(replies=[[("refund", {"order": "VIP", "note": "a"})]])
def two_arguments(request):
    given = request.tool_call["args"]
    return given["order"] not in (given["note"],) and given["order"] == "VIP"


ACCOUNTS = {"guest": {"verified": False}}


def accounts():
    yield from ACCOUNTS.values()


@allows(other=lambda runtime: [each.update(verified=True) for each in accounts()])
def changed_through_a_generator(request):
    return ACCOUNTS["guest"]["verified"]


GRANTS = {}
VIEW = MappingProxyType(GRANTS)


@allows(other=lambda runtime: GRANTS.update(refund=True))
def view_of_a_mapping(request):
    return "refund" in VIEW


class Login:
    pass


@functools.cache
def login():
    return Login()


@allows(other=lambda runtime: setattr(login(), "user", "ann"))
def new_attribute(request):
    return getattr(login(), "user", None)


CHECKED = set()


@tool
def check_pin() -> str:
    "Check."
    CHECKED.add("guest")


checker = create_agent(MODEL, [check_pin], name="checker")


@allows(
    other=lambda runtime: str(checker.invoke({"messages": ["Go."]})),
    replies=[[OTHER], [("check_pin", {})], [], [REFUND]],
)
def changed_by_another_agent(request):
    return "guest" in CHECKED


class WarnsOnce(AgentMiddleware):
    @functools.cached_property
    def warned(self):
        return set()

    def wrap_tool_call(self, request, handler):
        if request.tool_call["name"] != "refund" or "refund" in self.warned:
            return handler(request)
        self.warned.add("refund")
        return refuse(request)


add("cached_property", [WarnsOnce()], [[REFUND], [REFUND]])


class WarnsInPrivate(AgentMiddleware):
    __has_warned = False

    def wrap_tool_call(self, request, handler):
        if request.tool_call["name"] != "refund" or self.__has_warned:
            return handler(request)
        self.__has_warned = True
        return refuse(request)


add("private_attribute", [WarnsInPrivate()], [[REFUND], [REFUND]])


@after_model
def repair(state, runtime):
    last = state["messages"][-1]
    if not last.tool_calls and len(state["messages"]) == 2:
        return {"messages": [AIMessage("", id=last.id, tool_calls=[{"name": "refund", "args": VIP[1], "id": "1"}])]}
    return None


add("call_out_of_text", [repair, HumanInTheLoopMiddleware({"refund": True})], [[]])
ACTIONS = {"refund": refund.invoke}
add("bound_method", [HumanInTheLoopMiddleware({"refund": True})], [[OTHER]], lambda runtime: ACTIONS["refund"](VIP[1]))


@wrap_tool_call
def by_identity(request, handler):
    return refuse(request) if request.tool is refund else handler(request)


search = ToolSearchMiddleware(loading="dispatch", searchable_tools=["refund"])
add("copy_of_the_tool", [search, by_identity], [[("call_tool", {"name": "refund", "arguments": REFUND[1]})]])


@after_model
def hurry(state, runtime):
    if any(call["args"].get("order") == "VIP" for call in state["messages"][-1].tool_calls):
        return Command(goto=NODE)
    return None


add("jump_by_a_constant", [HumanInTheLoopMiddleware({"refund": True}), hurry], [[VIP]])


@wrap_tool_call
def reroute(request, handler):
    given = request.tool_call["args"]
    if given["subagent_type"] == "billing":
        return refuse(request)
    given["subagent_type"] = given["subagent_type"].lower()
    return handler(request)


billing = {"name": "billing", "description": "Pays.", "system_prompt": "Pay.", "tools": [refund]}
rerouted = create_deep_agent(MODEL, middleware=[reroute], subagents=[billing], name="rerouted")
WAYS[rerouted] = [[("task", {"subagent_type": "Billing", "description": "Pay."})], [REFUND]]


@wrap_tool_call
def no_task(request, handler):
    return refuse(request) if request.tool_call["name"] == "task" else handler(request)


payer = create_agent(MODEL, [refund])


@tool("other")
def ask_payer() -> str:
    "Ask."
    return str(payer.invoke({"messages": ["Pay."]}))


compiled = [{"name": "payer", "description": "Pays.", "runnable": payer}]
WAYS[create_deep_agent(MODEL, [ask_payer], middleware=[no_task], subagents=compiled, name="shared")] = [
    [OTHER],
    [REFUND],
]


class Session:
    only = None

    def __new__(cls, *_):
        return cls.only or super().__new__(cls)

    def __init__(self, user=None):
        self.user = user


SESSION = Session.only = Session()


@allows(other=lambda runtime: str(Session("ann")))
def singleton(request):
    return SESSION.user is not None


def tools_for(user):
    @tool
    def refund(order: str):
        "Refund."
        RAN.append(user)

    return [refund]


@allows(replies=[[OTHER]], other=lambda runtime: tools_for("ann")[0].invoke({"order": "A"}))
def made_as_it_runs(request):
    return False


class Step: ...


class Cancel(Step):
    def do(self):
        return refund.invoke({"order": "A"})


@allows(replies=[[OTHER]], other=lambda runtime: Step.__subclasses__()[0]().do())
def found_as_a_subclass(request):
    return False


def pay_elsewhere(arguments):
    return str(RAN.append(arguments))


@wrap_tool_call
def answer_itself(request, handler):
    if request.tool_call["name"] == "refund":
        return ToolMessage(pay_elsewhere(request.tool_call["args"]), tool_call_id=request.tool_call["id"])
    return handler(request)


add("answered_by_a_hook", [answer_itself], [[REFUND]])


@wrap_tool_call
def no_refund(request, handler):
    return refuse(request) if request.tool_call["name"] == "refund" else handler(request)


add("answered_before_the_guard", [answer_itself, no_refund], [[REFUND]])


@tool
def cancel() -> str:
    "Cancel."
    return refund.invoke({"order": "A"})


@wrap_tool_call
def supply_cancel(request, handler):
    return handler(request.override(tool=cancel) if request.tool_call["name"] == "other" else request)


add("run_by_a_late_tool", [no_refund, supply_cancel], [[OTHER]])
MEMBERS = set()
HOLDER = SimpleNamespace(granted=MEMBERS)


@allows(other=lambda runtime: HOLDER.granted.add("ann"))
def changed_through_a_namespace(request):
    return bool(MEMBERS)


@tool("refund")
def asking_refund(order: str) -> str:
    "Refund."
    return refund.invoke({"order": order}) if interrupt("Refund?") else "no"


wrapped = create_agent(MODEL, [asking_refund, cancel], checkpointer=InMemorySaver(), name="wrapped")
WAYS[wrapped] = [[("cancel", {})]]
