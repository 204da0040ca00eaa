"""The many ways to write one fault, and its near misses. A line that ends in `#!` must get the rule, and no other."""

import json
import textwrap

import pytest

HEADER = """
import asyncio, contextlib, functools, inspect, itertools, json, logging
from langchain.agents import create_agent
from langchain.agents.middleware import *
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp as Pause
from langgraph.graph import END
from langgraph.types import Command, interrupt
import langgraph.constants
import shared

def confirm():
    "Ask the user."
    return shared.ask()

def search():
    "Search."
"""
FOOTER = """
written = [each for each in list(globals().values()) if isinstance(each, AgentMiddleware)]
classes = [each for name, each in list(globals().items()) if name.startswith("Case")]
agent = create_agent("openai:gpt-4.1", [confirm, search], middleware=[*written, *(each() for each in classes)])
"""
SHARED = """
from langgraph import types
from langgraph.graph import END as STOP

KEY = "visits"
FINISH = "end"

def ask():
    return types.interrupt("Sure?")

def halt():
    return {"jump_to": FINISH}
"""

VARIANTS = {
    "hook-unknown": """
        class CaseNames(AgentMiddleware):
            async def abefore_tool(self, call):  #!
                self.before_tool(call)
            def before_tool(self, call): ...  #!
            def modify_model_request(self, request):  #!
                print("modify_model_request")
            def on_llm_end(self, reply): ...  #!
            def befor_model(self, state, runtime): ...  #!
            def before_model_async(self, state, runtime): ...  #!
            def wrap_text(self, text): ...
            def _before_tool(self): ...
            def start_agent(self): ...
            def model_name(self): ...
        class CaseDispatch(AgentMiddleware):
            def wrap_tool_call(self, request, handler):
                getattr(self, f"before_{request.tool_call['name']}")()
                return handler(request)
            def before_search(self): ...
        class CaseHost(AgentMiddleware):
            def after_run(self): ...
        def finish(host):
            host.after_run()
        class CaseStored(AgentMiddleware):
            def __init__(self):
                self.after_tool_call = print  #!
                self.on_error = print
                self.after_agent = print
            def before_agent(self, state, runtime):
                self.after_agent(state)
    """,
    "handler-not-called": """
        @wrap_tool_call
        def only_logs(request, handler):
            logging.info(request)  #!
        @wrap_tool_call
        def block_some(request, handler):
            if request.tool_call["name"] == "search":
                return ToolMessage("no", tool_call_id="1")  #!
        @wrap_model_call
        def uncalled(request, handler):
            return handler  #!
        @wrap_tool_call
        def marked(request, _handler):
            return ToolMessage("ok", tool_call_id="1")
        @wrap_model_call
        def canned(request, handler):
            return AIMessage("We are closed.")
        @wrap_tool_call
        def forbidden(request, handler):
            raise PermissionError
        @wrap_model_call
        def in_closure(request, handler):
            return shared.retry(lambda: handler(request))
    """,
    "handler-not-awaited": """
        async def forward(call, request):
            return call(request)  #!
        async def forward_well(call, request):
            return await call(request)
        @wrap_model_call
        async def through_helper(request, handler):
            return await forward(handler, request)
        @wrap_model_call
        async def helper_unawaited(request, handler):
            return forward_well(handler, request)  #!
        @wrap_model_call
        async def deadline(request, handler):
            return asyncio.wait_for(handler(request), 5)  #!
        @wrap_tool_call
        async def reads_result(request, handler):
            reply = handler(request)  #!
            return ToolMessage(reply.content[:10], tool_call_id="1")
        class CaseParent(ModelRetryMiddleware):
            async def awrap_model_call(self, request, handler):
                return super().awrap_model_call(request, handler)  #!
        class CaseBothWays(AgentMiddleware):
            def wrap_model_call(self, request, handler):
                return handler(request)
            async def awrap_model_call(self, request, handler):
                return await self.wrap_model_call(request, handler)
        @wrap_tool_call
        async def rebound(request, handler):
            reply = handler(request)
            reply = await reply
            print(reply.content)
            return reply
        @wrap_tool_call
        async def either(request, handler):
            reply = handler(request)
            if inspect.isawaitable(reply):
                reply = await reply
            return reply
    """,
    "hook-returns-nothing": """
        def traced(function):
            @functools.wraps(function)
            def wrapper(*args):
                return function(*args)
            return wrapper
        def defaulted(function):
            @functools.wraps(function)
            def wrapper(request, handler):
                return function(request, handler) or handler(request)
            return wrapper
        @wrap_model_call
        @traced
        def under_decorator(request, handler):
            handler(request)  #!
        @wrap_model_call
        @defaulted
        def decorator_answers(request, handler):
            if request.tools:
                return handler(request)
        @wrap_tool_call
        def explicit(request, handler):
            if request.tool is None:
                return None  #!
            return handler(request)
        @wrap_tool_call
        def suppressed(request, handler):
            with contextlib.suppress(KeyError):  #!
                return handler(request)
        @dynamic_prompt
        def prompt(request):
            if request.tools:  #!
                return "Use the tools."
        class CaseHelpers(AgentMiddleware):
            def cached(self, request):
                if request.tools:
                    return AIMessage("known")
            def give_up(self):
                raise RuntimeError
            def wrap_model_call(self, request, handler):
                if hit := self.cached(request):
                    return hit
                for _ in range(3):
                    with contextlib.suppress(KeyError):
                        return handler(request)
                self.give_up()
        @wrap_model_call
        def counts_attempts(request, handler):
            left = 3
            while left:
                try:
                    return handler(request)
                except KeyError:
                    left -= 1
                    if not left:
                        raise
        @wrap_model_call
        def matches(request, handler):
            match request.tools:
                case []:
                    return AIMessage("no tools")
                case _:
                    return handler(request)
    """,
    "hook-bad-return": """
        @wrap_model_call
        def content(request, handler):
            reply = handler(request)
            return reply.result  #!
        @wrap_model_call
        def update(request, handler):
            return handler(request) if request.tools else {"messages": []}  #!
        @wrap_tool_call
        def error(request, handler):
            try:
                reply = handler(request)
            except KeyError as error:
                reply = f"failed: {error}"
            return reply  #!
        @wrap_tool_call
        def truncated(request, handler):
            text = handler(request).content
            while len(text) > 99:
                text = text[:50].strip()
            return text + "..."  #!
        @wrap_tool_call
        def spelled_as_dict(request, handler):
            return handler(request) if request.tool else {"role": "tool", "content": "", "tool_call_id": "1"}
        @after_model
        def verdict(state, runtime):
            return len(state["messages"]) < 9  #!
        @before_model
        def message(state, runtime):
            return AIMessage("hello")  #!
        @before_model
        def command(state, runtime):
            return Command(update={})
        @dynamic_prompt
        def prompt(request):
            return "Be brief."
    """,
    "hook-bad-signature": """
        class CaseTwins(AgentMiddleware):
            def before_model(self, state): ...
            async def abefore_model(self, state, runtime): ...  #!
            def after_model(state, runtime): ...  #!
            def abefore_agent(self, state, runtime): ...  #!
            async def after_agent(self, state, runtime): ...  #!
            def wrap_tool_call(self, request): ...  #!
            def wrap_model_call(self, handler, request):  #!
                return handler(request)
        class CaseFine(AgentMiddleware):
            def before_model(self, values, *, runtime): ...
            def after_model(self, state, runtime, config): ...
            def before_agent(self, *args, **kwargs): ...
            @staticmethod
            def after_agent(state, runtime): ...
        @dynamic_prompt
        def prompt(state, runtime): ...  #!
        def limit(most, state, runtime): ...
        limited = before_model(functools.partial(limit, 3))
    """,
    "override-discarded": """
        class CaseHelper(AgentMiddleware):
            def trimmed(self, request):
                return request.override(tools=[])
            def rebinds(self, request):
                request = request.override(tools=[])  #!
            def wrap_model_call(self, request, handler):
                self.trimmed(request)  #!
                self.rebinds(request)
                request.override(tools=[]).override(messages=[])  #!
                shared.container.override(tools=[])
                return handler(request)
        @wrap_model_call
        def in_a_loop(request, handler):
            while True:
                try:
                    return handler(request)
                except KeyError:
                    request = request.override(tools=[])
        @wrap_tool_call
        def in_a_closure(request, handler):
            def run():
                return handler(changed)
            changed = request.override(tool=None)
            return run()
    """,
    "request-mutated": """
        def add(tools):
            tools.append(search)  #!
        @wrap_model_call
        def edits(request, handler):
            add(request.tools)
            request.tools[:] = []  #!
            del request.tools[0]  #!
            request.override(messages=[]).tools.clear()  #!
            tools = request.tools
            tools += [search]  #!
            for each in request.tools:
                each.description = ""  #!
            request.system_message.content.append("more")  #!
            request.model_settings["temperature"] = 0
            return handler(request)
        @wrap_model_call
        def copies(request, handler):
            tools = request.tools
            tools = list(tools)
            tools.append(search)
            request = request.override(tools=tools)
            request.tools.append(search)
            return handler(request)
    """,
    "jump-undeclared": """
        @before_model  #!
        def from_module(state, runtime):
            return shared.halt()
        @hook_config(can_jump_to=["end"])
        @before_model  #!
        def declared_on_the_instance(state, runtime):
            return Command(update={"jump_to": "end"})
        class CaseMerged(AgentMiddleware):
            async def abefore_agent(self, state, runtime):  #!
                update = {}
                update |= {"jump_to": "end"}
                return {**update}
        class CaseRaises(ModelCallLimitMiddleware):
            def __init__(self):
                super().__init__(run_limit=1, exit_behavior="error")
            def before_model(self, state, runtime):
                return super().before_model(state, runtime)
            async def abefore_model(self, state, runtime):
                return self.before_model(state, runtime)
        class CaseTwinInherited(ModelCallLimitMiddleware):
            def __init__(self):
                super().__init__(run_limit=1)
            def before_model(self, state, runtime):
                return super().before_model(state, runtime)
        class Base(AgentMiddleware):
            @hook_config(can_jump_to=["end"])
            def before_model(self, state, runtime):
                return {"jump_to": "end"}
        class CaseOwnParent(Base):
            def before_model(self, state, runtime):  #!
                return super().before_model(state, runtime)
        @after_model
        def next_to_the_tools(state, runtime):
            return {"jump_to": "end"}
        @after_model  #!
        def further_in(state, runtime):
            return {"jump_to": "end"}
    """,
    "jump-unknown-target": """
        def stop_at(target):
            @before_model(can_jump_to=["end"])
            def stop(state, runtime):
                return {"jump_to": target}  #!
            return stop
        closure = stop_at(END)
        class CaseSpellings(AgentMiddleware):
            def __init__(self):
                self.target = END
            def before_agent(self, state, runtime):
                return {"jump_to": self.target}  #!
            def before_model(self, state, runtime):
                return {"jump_to": shared.STOP}  #!
            def after_model(self, state, runtime):
                return {"jump_to": langgraph.constants.END}  #!
            def after_agent(self, state, runtime):
                step = "end" if state["messages"] else "continue"
                return None if step == "continue" else {"jump_to": step}
    """,
    "state-key-undeclared": """
        class CaseKeys(AgentMiddleware):
            COUNTER = "count"
            def before_agent(self, state, runtime):
                return {shared.KEY: 1}  #!
            def before_model(self, state, runtime):
                return dict(messages=[]) | {self.COUNTER: 1}  #!
            def after_model(self, state, runtime):
                update = {"scratch": 1, "messages": [{"role": "user", "content": ""}]}
                del update["scratch"]
                return update
            def after_agent(self, state, runtime):
                return Command(update={"done": True}, graph=Command.PARENT)
            def wrap_model_call(self, request, handler):
                return ExtendedModelResponse(handler(request), Command(update={"calls": 1}))  #!
    """,
    "state-mutated": """
        def mark(values):
            values["seen"] = True  #!
        class CaseEdits(AgentMiddleware):
            def before_agent(self, state, runtime):
                mark(state)
                state.setdefault("log", []).append(1)  #!
                return {"messages": []}
            def before_model(self, state, runtime):
                state = dict(state)
                state["seen"] = True
            def after_model(self, state, runtime):
                state["seen"] = True
                return {**state}
            def wrap_model_call(self, request, handler):
                state = request.state
                state["seen"] = True  #!
                logging.info("marked", state=state)
                return handler(request)
    """,
    "interrupt-swallowed": """
        PASS_THROUGH = (Pause, asyncio.CancelledError)
        class CaseHelper(AgentMiddleware):
            def run(self, request, handler):
                return handler(request)
            def wrap_tool_call(self, request, handler):
                try:
                    return self.run(request, handler)
                except:  #!
                    return ToolMessage("failed", tool_call_id="1")
            async def awrap_tool_call(self, request, handler):
                try:
                    return await asyncio.wait_for(handler(request), 5)
                except Exception as error:  #!
                    raise RuntimeError from error
        @wrap_tool_call
        def named_tuple(request, handler):
            try:
                return handler(request)
            except PASS_THROUGH:
                raise
            except Exception:
                return ToolMessage("failed", tool_call_id="1")
        @wrap_tool_call
        def checks_the_class(request, handler):
            try:
                return handler(request)
            except Exception as error:
                if isinstance(error, Pause):
                    raise
                return ToolMessage("failed", tool_call_id="1")
        @wrap_tool_call
        def only_search(request, handler):
            if request.tool_call["name"] != "search":
                return handler(request)
            try:
                return handler(request)
            except Exception:
                return ToolMessage("failed", tool_call_id="1")
        @wrap_tool_call
        def asks_itself(request, handler):
            with contextlib.suppress(Exception):  #!
                interrupt("Sure?")
            return handler(request)
        @wrap_tool_call
        def narrow(request, handler):
            try:
                return handler(request)
            except ValueError:
                return ToolMessage("failed", tool_call_id="1")
    """,
    "nonexistent-api": """
        def spent(values):
            return values.token_count  #!
        @after_model
        def reads(state, runtime):
            print(spent(state), state.get("messages"), state["messages"][-1].usage_metadata, runtime.context)
            for state in shared.machines:
                print(state.name)
    """,
}


@pytest.mark.parametrize("rule", VARIANTS)
def test_only_the_marked_lines_get_the_rule(rule, project):
    project.write("shared.py", SHARED)
    text = project.write("agent.py", HEADER + textwrap.dedent(VARIANTS[rule]) + FOOTER).read_text()
    lines = text.splitlines()

    result = project.run("check", "agent.py", "--no-probe", "--format", "json")

    assert "this is a bug" not in result.stdout
    found = sorted({finding["line"] for finding in json.loads(result.stdout)["findings"] if finding["rule"] == rule})
    assert [lines[number - 1] for number in found] == [line for line in lines if line.endswith("#!")]
