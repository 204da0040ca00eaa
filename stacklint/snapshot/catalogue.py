"""The public names of the agent libraries that stacklint goes by: constructors, classes and built-in tools.

Tests hold this against the installed release, and the rest of the source against this. On a release that has renamed
one of these classes, the worker knows the class by its old name if that is left as an alias, and else reports a gap.
"""

CHECKED_RELEASES = {"langchain": "1.7.1", "deepagents": "0.7.32"}
"""Everything here is in these releases. An older one may lack some of it."""

CONSTRUCTORS = {"create_agent": "langchain.agents.factory", "create_deep_agent": "deepagents.graph"}
"""Each with the module that defines it."""

CLASSES = {
    "langchain.agents.middleware": (
        "AgentMiddleware", "AutoModeMiddleware", "ContextEditingMiddleware", "FilesystemFileSearchMiddleware",
        "HostExecutionPolicy", "HumanInTheLoopMiddleware", "LLMToolEmulator", "LLMToolSelectorMiddleware",
        "ModelCallLimitMiddleware", "ModelFallbackMiddleware", "ModelRefusalMiddleware", "ModelRetryMiddleware",
        "ModelRouterMiddleware", "PIIMiddleware", "ProviderToolSearchMiddleware", "ShellToolMiddleware",
        "SummarizationMiddleware", "TodoListMiddleware", "ToolCallLimitMiddleware", "ToolErrorMiddleware",
        "ToolRetryMiddleware", "ToolSearchMiddleware",
    ),
    "deepagents.middleware": (
        "AsyncSubAgentMiddleware", "FilesystemMiddleware", "MemoryMiddleware", "RubricMiddleware", "SkillsMiddleware",
        "SubAgentMiddleware", "SummarizationMiddleware", "SummarizationToolMiddleware", "UnsupportedContentMiddleware",
    ),
    "deepagents.middleware.patch_tool_calls": ("PatchToolCallsMiddleware",),
    "deepagents.backends": (
        "CompositeBackend", "ContextHubBackend", "FilesystemBackend", "LangSmithSandbox", "LocalShellBackend",
        "StateBackend", "StoreBackend",
    ),
    "deepagents.backends.protocol": ("BackendProtocol", "SandboxBackendProtocol"),
    "langchain_anthropic.middleware": ("AnthropicPromptCachingMiddleware", "FilesystemClaudeTextEditorMiddleware"),
    "langchain_aws.middleware": ("BedrockPromptCachingMiddleware",),
    "langchain_openai.middleware": ("OpenAIAutoModeMiddleware",),
}  # fmt: skip
"""The middleware and the backends, by the module that exports them."""

WRITE_TOOLS = ("write_file", "edit_file", "delete")
FILE_TOOLS = {"read": ("read_file", "ls", "glob", "grep"), "write": WRITE_TOOLS}
"""The built-in tools to which each operation of a permission applies."""
SHELL_TOOL, DELEGATING_TOOL, REMOTE_TOOL, TODO_TOOL = "execute", "task", "start_async_task", "write_todos"
OPTIONAL_TOOLS = frozenset(
    {
        REMOTE_TOOL,
        "check_async_task",
        "update_async_task",
        "cancel_async_task",
        "list_async_tasks",
        "compact_conversation",
    }
)
"""The tools that deepagents adds only with an async subagent, or with `SummarizationToolMiddleware`."""
BUILT_IN_TOOLS = frozenset({*FILE_TOOLS["read"], *WRITE_TOOLS, SHELL_TOOL, DELEGATING_TOOL, TODO_TOOL})
"""The tools that a deep agent may have unasked. That depends on its backend and release, so naming one is no slip."""
