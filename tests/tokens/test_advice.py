"""Following the advice on the prompt and the schemas saves exactly what was promised."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint import count_tokens
from stacklint.snapshot import SentTool
from stacklint.tokens.passages import PromptSpan, repeats, sections
from stacklint.tokens.sheets import CountOptions, tool_file_sheet

RULE = "Never promise a refund before the order is found. Always quote the number of the order in your answer, too.\n"
RULE += "Hand the customer over to a person as soon as they ask for one, whatever the hour.\n"
EXAMPLES = "## Examples\n" + "".join(f"### Case {number}\nOrder {number} came late.\n" for number in range(12))
NOTES = "用户住在上海，喜欢坐高铁出行，不喜欢太早的车次，常去北京、杭州和南京，发票抬头是一家贸易公司。"
SKILL = "---\nname: {}\ndescription: Use it {}\n---\nBody."
FILES = {
    "prompt.md": f"# Support\n## Rules\n{RULE}{EXAMPLES}## Tone\nBe kind.\n",
    "team.md": f"We sell shoes.<!-- private -->\n{RULE}Bye.",
    "user.md": NOTES,
    "skills/returns/SKILL.md": SKILL.format("returns", "for parcels that come back, " * 9),
    "skills/sizes/SKILL.md": SKILL.format("sizes", "for sizes."),
}
UNGUIDED = r'.partition("\n\n<memory_guidelines>")[0]'
AGENT = """
    from pathlib import Path
    from deepagents import create_deep_agent
    from deepagents.backends import FilesystemBackend
    from deepagents.middleware.memory import MEMORY_SYSTEM_PROMPT as TEMPLATE, MemoryMiddleware

    backend = FilesystemBackend(root_dir=".", virtual_mode=True)
    agent = create_deep_agent(
        model="openai:gpt-5",
        system_prompt=Path("prompt.md").read_text(encoding="utf-8"),
        middleware=[MemoryMiddleware(backend=backend, sources=["/team.md", "/user.md"], system_prompt=TEMPLATE)],
        skills=["/skills/"],
        backend=backend,
    )
"""


def test_each_cut_in_the_prompt_saves_what_it_promises(project):
    def main_agent(changes):
        for name, text in (FILES | {"agent.py": AGENT} | changes).items():
            file = project.write(name, text or "")
            if text is None:
                file.unlink()
        return project.json("tokens", "agent.py")["agents"][0]

    before = main_agent({})
    promised = {(each["kind"], each["subject"][:15]): each for each in before["savings"]}
    followed = {
        ("cut-section", "## Examples"): {"prompt.md": FILES["prompt.md"].replace(EXAMPLES, "")},
        ("cut-repeat", "Never promise a"): {"team.md": FILES["team.md"].replace(RULE, "")},
        ("cut-memory", "/user.md"): {"user.md": ""},
        ("drop-skill", "returns"): {"skills/returns/SKILL.md": None},
        ("cut-instructions", "MemoryMiddlewar"): {"agent.py": AGENT.replace("=TEMPLATE", f"=TEMPLATE{UNGUIDED}")},
    }

    after = main_agent({name: text for changes in followed.values() for name, text in changes.items()})

    assert before["total"] - after["total"] == sum(promised[advice]["tokens"] for advice in followed)
    assert promised["cut-repeat", "Never promise a"]["where"] == "in /team.md, and already in your system prompt"


def whole(text):
    return PromptSpan(0, len(text), "here")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\n## B\nb\n### C\nc\n## D\nd", ["# A\n", "## B\nb\n### C\nc\n", "## D\nd"]),
        ("Intro.\n## B\n```sh\n# no heading\n```\n", ["## B\n```sh\n# no heading\n```\n"]),
        ("<a>\n<b>\nx\n</b>\n</a>\nLoose.\n<c>\ny\n</c>", ["<a>\n<b>\nx\n</b>\n</a>\n", "<c>\ny\n</c>"]),
        ("【角色】\r\n助手\r\n【规则】\r\n简短", ["【角色】\r\n助手\r\n", "【规则】\r\n简短"]),
        ("    ROLE:\n    x\n    **Rules**\n    y", ["    ROLE:\n    x\n", "    **Rules**\n    y"]),
        ("You help.\nRules:\n- a:\n输出格式：\nb", ["Rules:\n- a:\n", "输出格式：\nb"]),
        ("<all>Hi.\n# A\na\n# B\n<b>b</b>\n</all>", ["# A\na\n", "# B\n<b>b</b>\n"]),
        ("# Only one\nIt is the whole prompt.", []),
    ],
    ids=range(8),
)
def test_sections(text, expected):
    assert [section.of(text) for section in sections(text, whole(text))] == expected


@pytest.mark.parametrize(
    ("text", "elsewhere", "expected"),
    [
        (f"{RULE}Other.\n- {RULE.upper()}End.", "", [f"- {RULE.upper()}"]),
        (f"{NOTES}另外。{NOTES}", "", [NOTES]),
        (f"Hello. {RULE}", f"Finds orders. {RULE}", [RULE]),
        (f"```\n{RULE}```\nOr:\n```\n{RULE}```", "", []),
        (f"a\n{'|---' * 40}\nb\n{'|---' * 40}\nBe kind.\nc\nBe kind.", "", []),
    ],
    ids=range(5),
)
def test_repeats(text, elsewhere, expected):
    found = repeats(text, [whole(text)], [("a tool", elsewhere)])
    assert [copy.of(text) for repeat in found for copy in repeat.copies] == expected


@given(st.lists(st.sampled_from([RULE, NOTES, "# A\n", "## B\n", "<a>\n", "</a>\n", "```\n", " ", "x"])).map("".join))
def test_passages_never_overlap(text):
    copies = [copy for repeat in repeats(text, [whole(text)], []) for copy in repeat.copies]
    for passages in (list(sections(text, whole(text))), sorted(copies, key=lambda copy: copy.start)):
        bounds = [0, *(bound for each in passages for bound in (each.start, each.end)), len(text)]
        assert bounds == sorted(bounds)


FIELDS = ("street", "city", "postcode", "region", "title")
ADDRESS = {"type": "object", "properties": {name: {"type": "string", "description": f"Its {name}."} for name in FIELDS}}
REFERENCE = {"$ref": "#/$defs/Address"}
TITLED = {name: {"title": f"The {name} of the address", "type": "string"} for name in FIELDS}


@pytest.mark.parametrize("model", ["openai:gpt-4o", "anthropic:claude-sonnet-4-6"])
@pytest.mark.parametrize(
    ("advice", "before", "after"),
    [
        (
            ("drop-enum", "ship.to"),
            {"to": {"anyOf": [{"enum": [f"land {number}" for number in range(30)]}, {"type": "null"}]}},
            {"to": {"anyOf": [{"type": "string"}, {"type": "null"}]}},
        ),
        (("drop-titles", "title"), TITLED, {name: {"type": "string"} for name in FIELDS}),
        (("merge-objects", "ship.to"), {"to": ADDRESS, "bill": ADDRESS}, {"to": ADDRESS, "bill": {"type": "object"}}),
        (
            ("merge-objects", "ship.to"),
            {"to": REFERENCE, "bill": ADDRESS},
            {"to": REFERENCE, "bill": {"type": "object"}},
        ),
    ],
    ids=["enum", "titles", "copies", "references"],
)
def test_each_change_to_a_schema_saves_what_it_promises(model, advice, before, after):
    schemas = [{"properties": properties, "$defs": {"Address": ADDRESS}} for properties in (before, after)]
    old, new = (count_tokens(model, tools=[{"name": "ship", "parameters": schema}]).total for schema in schemas)

    (bill,) = tool_file_sheet("tools.json", (SentTool("ship", "", schemas[0]),), CountOptions([model])).bills

    assert [(saving.kind, saving.subject, saving.tokens) for saving in bill.savings] == [(*advice, old - new)]


ESCAPING = r"""
    import html
    from deepagents.backends import FilesystemBackend
    from deepagents.middleware.skills import SKILLS_SYSTEM_PROMPT as TEMPLATE, SkillsMiddleware
    from langchain.agents import create_agent
    from langchain.agents.middleware import dynamic_prompt

    STYLE = "# Style\n" + "Write plainly. " * 40 + "\n"

    @dynamic_prompt
    def wrapped(request):
        text = "# Rules\nBe kind & brief.\n" + STYLE + (request.system_prompt or "")
        return f"<system>\n{html.escape(text)}\n</system>"

    backend = FilesystemBackend(root_dir=".", virtual_mode=True)
    skills = SkillsMiddleware(backend=backend, sources=["/skills/"], system_prompt=TEMPLATE)
    agent = create_agent("openai:gpt-5", middleware=[skills, wrapped])
"""


def test_the_librarys_text_is_still_its_own_after_a_hook_escapes_it(project):
    def main_agent(source):
        project.write("agent.py", source)
        return project.json("tokens", "agent.py")["agents"][0]

    project.write("skills/sizes/SKILL.md", SKILL.format("sizes", "for sizes."))
    before = main_agent(ESCAPING)
    promised = {each["kind"]: each for each in reversed(before["savings"])}
    followed = {
        "drop-skill": ESCAPING.replace("[skills, ", "["),
        "cut-section": ESCAPING.replace("+ STYLE", ""),
        "cut-instructions": ESCAPING.replace("=TEMPLATE", r'=TEMPLATE.partition("\n\n**How to Use Skills")[0]'),
    }

    for kind, source in followed.items():
        assert before["total"] - main_agent(source)["total"] == promised[kind]["tokens"]
    assert promised["cut-instructions"]["where"].startswith("give your SkillsMiddleware")
