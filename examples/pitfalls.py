"""A reviewer that is meant to be read-only. It builds without an error, and does little of what it says."""

from deepagents import FilesystemMiddleware, HarnessProfile, create_deep_agent, register_harness_profile
from langchain_anthropic import ChatAnthropic


class ReadOnlyFiles(FilesystemMiddleware):
    def __init__(self):
        super().__init__(tools=["ls", "read_file", "glob", "grep"])


register_harness_profile("ChatAnthropic", HarnessProfile(system_prompt_suffix="Cite file paths."))

register_harness_profile(
    "anthropic:claude-opus-4-6",
    HarnessProfile(
        excluded_tools=["delete"],
        tool_description_overrides={"task": "Delegate to one of these:\n<available_agents>"},
    ),
)

register_harness_profile(
    "anthropic:claude-opus-4-5",
    HarnessProfile(tool_description_overrides={"task": "Hand a job to a specialist."}),
)

checker = {
    "name": "fact-checker",
    "description": "Verifies one claim against the source code.",
    "system_prompt": "You verify claims and quote the lines that prove them.",
}

reviewer = create_deep_agent(
    model=ChatAnthropic(model="claude-opus-4-6"),
    system_prompt="You review pull requests and never change a file.",
    middleware=[ReadOnlyFiles()],
    subagents=[checker],
)

editor = create_deep_agent(
    model="anthropic:claude-opus-4-5",
    system_prompt="You turn a review into release notes.",
    subagents=[checker],
)
