"""A layer of the libraries does not stand in the way of proving an ordinary guard beside it."""

import pytest
from support.policy_projects import check

LAYERS = [
    "AnthropicPauseTurnMiddleware()",
    "AnthropicPromptCachingMiddleware()",
    "BedrockPromptCachingMiddleware()",
    "ClaudeBashToolMiddleware()",
    "CodeInterpreterMiddleware()",
    "ContextEditingMiddleware()",
    "FilesystemClaudeMemoryMiddleware(root_path='.')",
    "FilesystemFileSearchMiddleware(root_path='.')",
    "FilesystemMiddleware()",
    "LLMToolEmulator(tools=['lookup'], model=M)",
    "LLMToolSelectorMiddleware(model=M)",
    "FilesystemMiddleware(), MemoryMiddleware(backend=StateBackend(), sources=['/AGENTS.md'])",
    "ModelCallLimitMiddleware(run_limit=9)",
    "ModelFallbackMiddleware(M)",
    "ModelRefusalMiddleware()",
    "ModelRetryMiddleware()",
    "OpenAIModerationMiddleware(check_input=False, check_output=False)",
    "OpenAIPromptCachingMiddleware()",
    "PIIMiddleware('email')",
    "ProviderToolSearchMiddleware(searchable_tools=['lookup'])",
    "RubricMiddleware(model=M)",
    "ShellToolMiddleware()",
    "FilesystemMiddleware(), SkillsMiddleware(backend=StateBackend(), sources=['/skills/'])",
    "StateClaudeTextEditorMiddleware()",
    "StateFileSearchMiddleware()",
    "SummarizationMiddleware(M, trigger=('messages', 40))",
    "TodoListMiddleware()",
    "ToolCallLimitMiddleware(run_limit=9)",
    "ToolErrorMiddleware(lambda *_: 'failed')",
    "ToolRetryMiddleware()",
    "ToolSearchMiddleware()",
]
AGENT = """
from deepagents.middleware import MemoryMiddleware, RubricMiddleware, SkillsMiddleware
from langchain_anthropic.middleware import *
from langchain_aws.middleware import *
from langchain_openai.middleware import *
from langchain_quickjs import CodeInterpreterMiddleware
@tool
def lookup(order: str):
    "Look up."
@tool
def erase(order: str):
    "Erase."
BLOCKED = dict(erase="no")
@wrap_tool_call
def guard(request, handler):
    call = request.tool_call
    return ToolMessage("no", tool_call_id=call["id"]) if call["name"] in BLOCKED else handler(request)
agent = create_agent(M, [lookup, erase, refund], middleware=[{}, guard, HumanInTheLoopMiddleware(dict(refund=True))])
"""
POLICY = '[tool.stacklint.policy]\napprove = ["refund"]\ndeny = ["erase"]'


@pytest.mark.long
@pytest.mark.parametrize("layer", LAYERS)
def test_a_gate_and_a_guard_are_proved_beside(project, layer):
    result = check(project, POLICY, {"agent.py": AGENT.format(layer)})

    assert result.exit_code == 0, result.output
