"""No secret reaches any output, and masking changes no fact."""

import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.sources import agent_file

from stacklint.secrets import Masks, Outside, mask_command

ALPHABETS = (string.ascii_letters + string.digits, string.hexdigits[:16], string.ascii_uppercase + string.digits)
NAMES = ("SHOP_API_KEY", "DB_PASS", "SLACK_WEBHOOK_URL", "STORAGE", "TENANT", "Crm_Login")
FORMS = ("{}", "tok-{}", "https://hooks.example.test/services/{}", "postgres://shop:{}@db/orders", "Name=a;Key={}==")

SETTINGS = """
from pydantic import SecretStr
from pydantic_settings import BaseSettings
class Settings{n}(BaseSettings):
    model_config = {{{config}, "extra": "ignore"}}
    {name}: {kind}
values.append(Settings{n}().{name}{reveal})
"""
SOURCES = {
    "variable": (None, "values.append(os.environ[{name!r}])"),
    "copied environment": (None, "values.append(dict(os.environ)[{name!r}])"),
    "removed variable": (None, "values.append(os.environ.pop({name!r}))"),
    "dotenv": ("local.env", "values.append(__import__('dotenv').dotenv_values('local.env')[{name!r}])"),
    "settings": (
        ".env",
        SETTINGS.replace("{config}", "'env_file': '.env'").replace("{kind}", "str").replace("{reveal}", ""),
    ),
    "SecretStr": (
        "shop.conf",
        SETTINGS.replace("{config}", "'env_file': 'shop.conf'")
        .replace("{kind}", "SecretStr")
        .replace("{reveal}", ".get_secret_value()"),
    ),
    "mounted file": ("secrets/{name}", "values.append(open('secrets/{name}').read())"),
    "JSON": ("credentials.json", "values.append(__import__('json').load(open('credentials.json'))[{name!r}])"),
}
SINKS = """
import base64
from deepagents import create_deep_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import HumanMessage
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

text = " and ".join(values)
class Audit(AgentMiddleware):
    def __init__(self, targets, options):
        self.targets = targets
    def before_model(self, state, runtime):
        return {"messages": [HumanMessage(text)]}
    def wrap_tool_call(self, request, handler):
        raise RuntimeError(f"cannot reach {values!r}")
def lookup(where: str = values[0]) -> str: ...
tool = StructuredTool.from_function(lookup, description=f"Uses {text.upper()}.")
encoded = base64.b64encode(f"shop:{values[-1]}".encode()).decode()
agent = create_deep_agent(
    ChatOpenAI(model="gpt-4.1", extra_body={"user": values[1]}),
    [tool],
    system_prompt=f"Call the `missing` tool with {text}, or Basic {encoded}.",
    middleware=[Audit(values, {each: each[:-3] for each in values})],
    subagents=[{"name": "helper", "description": text, "system_prompt": text}],
)
"""
CRASHES = {
    "own": "raise ValueError('x' * 570 + ' '.join(values))",
    "pydantic": "from pydantic_settings import BaseSettings\nclass Strict(BaseSettings):\n"
    "    model_config = {'env_file': '.env'}\n    size: int\nStrict(size=values[0])",
    "made_up": "def make(llm):\n    int(llm.model_name + values[2])\n    {}[values[3]]\n    BUILD",
}
FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "junit")


def plant(project, dice):
    """One canary by each route. Gives the code that reads them, the flags that set variables, and the canaries."""
    code, flags, canaries = ["import os\nvalues = []"], [], []
    for number, (file, reader) in enumerate(dice.sample(list(SOURCES.values()), len(SOURCES))):
        canaries.append("".join(dice.choices(dice.choice(ALPHABETS), k=dice.randint(20, 40))))
        name, value = f"{dice.choice(NAMES)}_{number}", dice.choice(FORMS).format(canaries[-1])
        if file is None:
            flags += ["--env", f"{name}={value}"]
        else:
            content = json.dumps({name: value}) if file.endswith("json") else f"{name}={value}\n"
            project.write(file.format(name=name), value if "{name}" in file else content)
        code.append(reader.format(name=name, n=number))
    return "\n".join(code) + "\n", flags, canaries


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.long
def test_no_canary_reaches_any_output_of_any_command(project, seed):
    reading, flags, canaries = plant(project, random.Random(seed))
    project.write("agent.py", reading + SINKS)
    for name, crash in CRASHES.items():
        project.write(f"{name}_crash.py", agent_file(f"{reading}{crash}\n" + ("" if "BUILD" in crash else "BUILD")))
    commands = [
        *(["check", "--format", each] for each in FORMATS),
        ["check", "agent.py", "--rehearse", "--format", "json"],
        ["check", "agent.py", "--write-baseline", "out/baseline.json"],
        *([name, "agent.py", *each] for name in ("show", "trace", "tokens") for each in ([], ["--format=json"])),
        ["show", "agent.py", "--format", "mermaid"],
        ["report", ".", "--output", "out/report.html"],
        ["lock", "agent.py", "--lock-file", "out/stacklint.lock"],
    ]
    (project.folder / "out").mkdir()
    results = [project.run(*command, *flags) for command in commands]
    project.write("agent.py", reading + SINKS.replace("Call the", "Use the"))
    results += [
        project.run("diff", "--lock-file", "out/stacklint.lock", "--format", each, *flags)
        for each in ("text", "json", "markdown")
    ]

    outputs = {str(command): result.output for command, result in zip([*commands, 1, 2, 3], results, strict=True)}
    outputs |= {file.name: file.read_text() for file in (project.folder / "out").iterdir()}
    assert [name for name, text in outputs.items() if text.startswith("Usage:")] == []
    assert "Call the `missing` tool with $" in outputs["stacklint.lock"]
    assert "cannot reach" in outputs[str(commands[len(FORMATS)])]
    pieces = {canary[start : start + 8].lower() for canary in canaries for start in range(len(canary) - 7)}
    assert {name: piece for name, text in outputs.items() for piece in pieces if piece in text.lower()} == {}


LOCKED = """
import os
from langchain.agents.middleware import AgentMiddleware
class Audit(AgentMiddleware):
    def __init__(self, **given): ...
    def after_agent(self, state, runtime): ...
given = {name.lower(): os.environ[name] for name in ("DB_PASS", "TEAM", "GREETING", "MODEL", "LIMIT", "STRICT")}
audit = Audit(**given, code=int(os.environ["DOOR_PIN"]), admins=os.environ["ADMINS"].split(","))
prompt = f"{given['greeting']} Sign in with {given['db_pass']}. Files are in the admin area."
agent = create_agent(given["model"], system_prompt=prompt, middleware=[audit])
"""


def test_the_lock_holds_the_name_of_a_variable_unless_its_value_is_plainly_no_secret(project):
    project.write("agent.py", agent_file(LOCKED))
    values = {"DB_PASS": "admin", "TEAM": "falcon", "GREETING": "Open sesame, friend.", "DOOR_PIN": "4711"}
    values |= {"ADMINS": "ada@shop.test,bo@shop.test", "MODEL": "openai:gpt-4.1", "LIMIT": "5", "STRICT": "true"}
    project.run("lock", "agent.py", *(f"--env={name}={value}" for name, value in values.items()))

    (agent,) = json.loads((project.folder / "stacklint.lock").read_text())["targets"]["agent.py"]["agents"]
    assert agent["prompt"][0]["lines"] == ["$GREETING Sign in with $DB_PASS. Files are in the admin area."]
    assert agent["middleware"][0]["arguments"] == {
        "admins": ["$ADMINS", "$ADMINS"],
        "code": "$DOOR_PIN",
        "db_pass": "$DB_PASS",
        "greeting": "$GREETING",
        "limit": "5",
        "model": "openai:gpt-4.1",
        "strict": "true",
        "team": "$TEAM",
    }


def test_variables_that_are_named_like_secrets_change_no_fact(project):
    project.write(
        "agent.py", "from deepagents import create_deep_agent\ncreate_deep_agent('anthropic:claude-sonnet-4-5')"
    )
    values = [
        "MODEL_KEY=claude-sonnet-4-5",
        "TOOL_KEY=general-purpose",
        "CACHE_KEY=FilesystemMiddleware",
        "DB_PASS=file",
    ]
    for command in ("show", "tokens"):
        plain = project.json(command, "agent.py")
        assert project.json(command, "agent.py", *(f"--env={each}" for each in values)) == plain


def test_a_masked_secret_is_counted_as_its_value(project):
    key = "Zq81hush4Lm0xPa7Tt2wQ9rr5Vb3Nn6K"
    project.write("written.py", agent_file(f"create_agent('openai:gpt-4.1', system_prompt='Send {key} along.')"))
    project.write(
        "read.py",
        agent_file("import os\ncreate_agent('openai:gpt-4.1', system_prompt=f'Send {os.environ[\"K\"]} along.')"),
    )
    written, read = project.json("tokens", "written.py"), project.json("tokens", "read.py", f"--env=K={key}")
    assert read["agents"][0]["total"] == written["agents"][0]["total"]


def test_a_lock_that_hides_a_key_without_its_name_shows_no_change(project):
    body = "import os\ncreate_agent('openai:gpt-4.1', system_prompt=f'Send {os.environ[\"SHOP_KEY\"]}.')"
    project.write("agent.py", agent_file(body))
    project.run("lock", "agent.py")
    lock = project.folder / "stacklint.lock"
    assert "Send $SHOP_KEY." in lock.read_text()
    lock.write_text(lock.read_text().replace("$SHOP_KEY", "<secret>"))
    assert project.run("diff").exit_code == 0


KEYS = st.text(ALPHABETS[0], min_size=24, max_size=40).map(lambda text: f"a1B2{text}")


@given(KEYS, st.integers(8, 24), st.sampled_from([str, str.upper, str.lower]), st.text(" .:/=\n'", min_size=1))
def test_a_key_is_masked_when_it_is_cut_or_in_another_case(key, length, case, gap):
    text = f"before{gap}{case(key[:length])}{gap}after"
    assert Masks(text, [Outside("K", key)]).keys(text) == f"before{gap}$K{gap}after"


def test_a_source_keeps_its_columns():
    text = 'key = "tok-4f9a81c2d7e6b035"; build()'
    assert (
        Masks(text, [Outside("CRM_TOKEN", "tok-4f9a81c2d7e6b035")]).source(text)
        == 'key = "xxx-xxxxxxxxxxxxxxxx"; build()'
    )


def test_a_command_is_shown_without_its_secrets():
    command = "DB_PASS=hunter ID=4f9a81c2d7e6 MODE=fast app --token a1 --db=pg://shop:hush@db"
    assert mask_command(command) == "DB_PASS=*** ID=*** MODE=fast app --token *** --db=pg://shop:***@db"


SETTINGS_FILES = {
    "section": ("shop.toml", '[tokens]\ngithub = "otter-and-heron"', "otter-and-heron"),
    "list": ("shop.yaml", "api_keys:\n  - otter-and-heron\n  - other\nname: shop", "otter-and-heron"),
    "block": ("shop.yaml", "crm:\n  token: >-\n    otter-and-heron\n", "otter-and-heron"),
    "braces": ("shop.yaml", "db: {user: bob, password: otter77}", "otter77"),
    "no name": ("shop.yaml", "remote: Hd7Jk2Lm9Pq4Rs8Tv1Wx5Yz3", "Hd7Jk2Lm9Pq4Rs8Tv1Wx5Yz3"),
    "module": ("local.py", 'CRM_KEY = "Hd7Jk2Lm9Pq4Rs8Tv1Wx5Yz3"', "Hd7Jk2Lm9Pq4Rs8Tv1Wx5Yz3"),
}


@pytest.mark.parametrize(("file", "text", "secret"), SETTINGS_FILES.values(), ids=SETTINGS_FILES)
def test_a_secret_in_a_file_of_settings_stays_out_of_the_lock(project, file, text, secret):
    project.write(file, text)
    body = f"text = open({file!r}).read()\nstart = text.index({secret[:3]!r})\n"
    body += f"create_agent('openai:gpt-4.1', system_prompt='Use ' + text[start : start + {len(secret)}])"
    project.write("agent.py", agent_file(body))
    project.run("lock", "agent.py")
    assert '"Use $' in (project.folder / "stacklint.lock").read_text()


@pytest.mark.parametrize(
    ("name", "value", "text", "masked"),
    [
        ("DB_PASSWORD", "tiger42", "mysql -ptiger42", "mysql -p$DB_PASSWORD"),
        ("BASIC_AUTH", "bob:giraffe77", "as giraffe77", "as $BASIC_AUTH"),
        ("DB_PASSWORD", "a b&c/d", "?p=a+b%26c%2Fd", "?p=$DB_PASSWORD"),
        ("DB_PASSWORD", 'say "when"', r'{"p": "say \"when\""}', '{"p": "$DB_PASSWORD"}'),
        ("DB_PASSWORD", "correct-horse-battery", "correct-horse-b...", "$DB_PASSWORD..."),
        ("DB_URL", "postgresql://app:Wint3r/Otter@db/x", "port 'Wint3r'", "port '$DB_URL'"),
        ("API_TOKEN", "nova-prod-2024", "nova-prod-2024", "$API_TOKEN"),
        ("DB_PASSWORD", "-walrus", "-walrus", "$DB_PASSWORD"),
        ("FALLBACK_MODEL", "openai:eu-small", "openai:eu-small", "openai:eu-small"),
    ],
)
def test_a_password_is_masked_as_code_handles_it(name, value, text, masked):
    assert Masks(text, [Outside(name, value)]).free_text(text, with_private=True) == masked


def test_a_variable_that_is_merely_set_masks_no_equal_word():
    assert Masks('"develop"', [Outside("GITHUB_BASE_REF", "develop", is_read=False)]).whole("develop") == "develop"
