"""The report as a command, and as a page in a real browser."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

SAMPLES = Path(__file__).parent / "samples"
ATTACK = "</pre></title>\"'><img src=picture.png><script>document.title='run'</script>{{ 7 * 7 }}"
PLAIN = "from langchain.agents import create_agent\nagent = create_agent('openai:gpt-5.1')\n"


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    on_path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_api.sync_playwright() as playwright:
        executable = on_path or playwright.chromium.executable_path
        if not Path(executable).exists():
            pytest.skip("needs Chromium: put it on PATH, or run `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_report(project, browser):
    """Writes the report of some code, and opens it. The page may ask for nothing but itself."""
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    file = project.folder / "report.html"

    def open_report(code, *arguments):
        project.write("agent.py", code)
        assert project.run("report", "agent.py", "-o", file, *arguments).exit_code == 0
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert requests == [file.as_uri()]


def row(page, tool):
    heading = page.get_by_role("rowheader", name=tool, exact=True)
    return page.locator(".access tr", has=heading).locator("td > span").all_inner_texts()


def test_a_small_agent(open_report, project):
    page = open_report((SAMPLES / "support_desk.py").read_bytes())
    assert page.locator(".tree a").all_inner_texts() == ["support", "general-purpose", "billing"]
    assert "support -> billing -> refund" in page.locator("#findings").inner_text()
    assert row(page, "refund") == ["asks", "asks", "yes"]
    assert page.locator("#agent-1 .stack .user").inner_text().split() == ["AuditLog", "yours", "wrap_tool_call"]
    assert "Refund only what was paid." in page.locator("#agent-1 .part").first.inner_text()
    rows = page.locator("#agent-1 .cost .number:not(.money)").all_inner_texts()
    counted = project.json("tokens", "agent.py")["agents"][0]
    assert sum(int(text.replace(",", "")) for text in rows) == counted["total"]
    money = [float(text[1:]) for text in page.locator("#agent-1 .money").all_inner_texts()]
    assert sum(money) == pytest.approx(counted["usd_per_1000_calls"]["uncached"], abs=0.1)
    assert counted["savings"][0]["subject"] in page.locator("#costs .saving code").all_inner_texts()

    page.locator("#findings h3 a").first.click()
    assert "Why it matters" in page.locator(":target").inner_text()
    page.locator("h1").click()

    for _ in page.locator("nav a, #findings a, #findings summary, .tree a").all():
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator("#agent-3 dl").first.is_visible(), (
        "the keys alone lead to the last agent, and open its hook order"
    )


def test_eight_subagents_on_any_screen(open_report):
    page = open_report((SAMPLES / "newsroom.py").read_bytes())
    assert page.locator("section.agent").count() == 9
    assert "wire" in page.locator("#unseen").inner_text()
    assert "photo-desk" in page.locator("#unseen").inner_text()
    assert "Mended by --fix" in page.locator(".finding", has_text="subclass-appended").inner_text()
    owners = page.locator("#agent-1 .part summary").all_inner_texts()
    assert [text.partition(":")[0] for text in owners if "house_style" in text or "your system" in text] == [
        "Yours"
    ] * 2
    assert page.locator("#agent-2 .part.yours").count() == 0, "the library wrote the automatic subagent's prompt"
    assert (row(page, "read_file")[0], row(page, "write_file")[0]) == ("yes", "depends")
    assert row(page, "publish")[-3:] == ["yes", "unknown", "unknown"]
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width in (320, 850, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    reds = {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours = page.evaluate("(s => [s.color, s.backgroundColor])(getComputedStyle(document.body))")
        reds[scheme] = [int(colour.removeprefix("rgb(").partition(",")[0]) for colour in colours]
    assert reds["light"][0] < 64 < 192 < reds["light"][1]
    assert reds["dark"][1] < 64 < 192 < reds["dark"][0]


def test_a_table_of_sixty_tools_keeps_its_headings_and_says_when_it_has_more_columns(open_report):
    page = open_report((SAMPLES / "back_office.py").read_bytes(), "--no-probe")
    for width, has_more in ((1400, False), (375, True)):
        page.set_viewport_size({"width": width, "height": 800})
        table = page.locator("#access .scroll")
        table.evaluate("table => { table.scrollIntoView(); table.scrollTo(1e4, 1e4) }")
        assert table.evaluate("table => table.scrollLeft > 0") == has_more
        assert page.locator(".more span").is_visible() == has_more
        for heading in (page.locator(".access thead th").last, page.locator(".access tbody th").last):
            box = heading.bounding_box()
            assert 0 <= box["x"] < width and -1 <= box["y"] < 800
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_tools_of_a_server_that_was_not_reached_are_unknown(open_report):
    page = open_report(
        """
        import asyncio
        from deepagents import create_deep_agent
        from langchain_mcp_adapters.client import MultiServerMCPClient

        def search(): "Search."

        client = MultiServerMCPClient({"docs": {"command": "python", "args": ["docs.py"], "transport": "stdio"}})
        reader = dict(name="reader", description="Reads.", system_prompt="Read.", tools=asyncio.run(client.get_tools()))
        agent = create_deep_agent("openai:gpt-5.1", [search], system_prompt="Hi.", subagents=[reader])
        """
    )
    assert row(page, "search") == ["yes", "yes", "unknown"]
    assert set(page.locator(".access .others td").all_inner_texts()) == {"unknown"}


def test_each_scenario_has_a_table_of_what_a_call_really_does(open_report, project):
    project.write("pyproject.toml", "[tool.stacklint.scenario.guest]\ncontext = { role = 'guest' }")
    page = open_report(
        """
        from deepagents import FilesystemPermission, create_deep_agent
        from langchain.agents.middleware import wrap_tool_call
        from langchain_core.messages import ToolMessage
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.types import interrupt

        def refund(order: str, cents: int = 0): "Refund the order."

        @wrap_tool_call
        def gate(request, handler):
            if request.tool_call["name"] == "refund":
                if (request.runtime.context or {}).get("role") == "guest":
                    return ToolMessage("Not for guests.", tool_call_id=request.tool_call["id"])
                interrupt("Refund it?")
            return handler(request)

        no_writes = [FilesystemPermission(operations=["write"], paths=["/**"], mode="deny")]
        agent = create_deep_agent(
            "openai:gpt-5.1", [refund], middleware=[gate], permissions=no_writes, checkpointer=InMemorySaver()
        )
        """
    )
    assert page.locator("#access h3").last.inner_text().endswith("in the scenario guest")
    # The main agent and the automatic subagent, which lacks the hook: with no scenario, and then for a guest.
    assert row(page, "refund") == ["asks", "yes", "refused", "yes"]
    assert row(page, "write_file") == ["depends"] * 4  # `/**` misses the names that start with a dot.
    assert set(page.locator(".access td small").all_inner_texts()) == {"yes or refused"}

    tool = page.locator("#agent-1 .costs details", has_text="Refund the order.")
    tool.locator("summary").press("Enter")
    assert tool.locator("dt").all_inner_texts() == ["order string, required", "cents integer, default 0"]


def test_the_users_text_stays_text(open_report):
    page = open_report(
        f"""
        from deepagents import create_deep_agent
        from deepagents.middleware.filesystem import FilesystemMiddleware
        from langchain_core.tools import tool

        TEXT = {ATTACK!r}

        class Files(FilesystemMiddleware):  # {ATTACK}
            name = TEXT

        @tool(TEXT + "\\x1b\\u202e", description=TEXT)
        def search(query: str = TEXT): ...

        helper = dict(name=TEXT, description=TEXT, system_prompt=TEXT)
        agent = create_deep_agent(
            "openai:gpt-5.1", [search], system_prompt=TEXT, name=TEXT, middleware=[Files()], subagents=[helper]
        )
        """
    )
    assert page.locator("img, script").count() == 0
    assert "\\x1b\\u202e" in page.locator(".access").inner_text()
    assert not {"\x1b", "\u202e"} & set(page.content())
    for place in (".tree", "#findings", ".access", "#agent-1 .stack", "#agent-1 .costs", "#agent-1 .part"):
        assert ATTACK in page.locator(place).first.text_content()


def test_a_rehearsal_shows_the_steps_that_lead_to_a_fault(open_report):
    page = open_report(
        """
        from langchain.agents import create_agent
        from langchain.agents.middleware import after_model

        def ping(): "Answer with pong."

        @after_model
        def audit(state, runtime):
            print(state["messages"][-1].tool_calls[0])

        agent = create_agent("anthropic:claude-haiku-4-5", [ping], system_prompt="Hi.", middleware=[audit])
        """,
        "--rehearse",
    )
    assert "hook-crashes" in page.locator("#findings").inner_text()
    scene = page.locator("#trace details[open]").first
    assert "model calls ping" in scene.locator(".cyan").first.inner_text()
    assert "audit.after_model" in scene.locator(".bold").all_inner_texts()
    assert "IndexError" in scene.locator(".trace .red").last.inner_text()
    page.add_style_tag(content=".from-end { max-height: 5rem }")
    box, fault = (scene.locator(each).last.bounding_box() for each in (".trace", ".trace .red"))
    assert box["y"] <= fault["y"] < box["y"] + box["height"]


def test_whose_words_and_which_column(open_report, project):
    project.write("pyproject.toml", "[tool.stacklint.scenario.staff]\ncontext = { role = 'staff' }")
    page = open_report(
        """
        from deepagents import create_deep_agent
        from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT
        from langchain.agents.middleware import TodoListMiddleware

        def spec(name, **more): return dict(name=name, description="Helps.", system_prompt="Help.", **more)

        clerks = [spec(f"customer_complaints_specialist_for_the_region_{number}") for number in range(4)]
        desk = spec("international_escalations_desk", runnable=create_deep_agent("openai:gpt-5", subagents=clerks))
        agent = create_deep_agent(
            "openai:gpt-5",
            middleware=[TodoListMiddleware(system_prompt="Plan first.")],
            subagents=[{**GENERAL_PURPOSE_SUBAGENT, "middleware": [TodoListMiddleware()]}, desk],
        )
        """,
        *("--scenario", "staff"),
    )
    assert "in the scenario staff" in page.title()
    assert "Plan first." in page.locator("#agent-1 .part.yours").inner_text()
    assert page.locator("#agent-2 .part").count() == page.locator("#agent-2 .part.library").count() >= 2
    page.set_viewport_size({"width": 700, "height": 800})
    for heading in page.locator(".access thead th:has(span)").all():
        assert heading.locator("span").bounding_box()["width"] <= heading.bounding_box()["width"]


def test_a_crash_and_a_scenario_that_does_not_load(project):
    project.write("good.py", f"import os\nassert 'DOWN' not in os.environ, 'no database'\n{PLAIN}")
    twice = "middleware=[TodoListMiddleware(), TodoListMiddleware()])"
    project.write("crash.py", f"from langchain.agents.middleware import TodoListMiddleware\n{PLAIN[:-2]}, {twice}")
    project.write("pyproject.toml", "[tool.stacklint.target.'good.py'.scenario.down]\nenv = { DOWN = '1' }")
    page = project.folder / "stacklint-report.html"

    assert project.run("report").exit_code == 2
    title, _, access = page.read_text(encoding="utf-8").partition('<section id="access"')
    assert "good.py, in the scenario down</h3>" in access and "no database" in access
    assert "crash.py" in title.partition("</title>")[0] and "good.py" in title.partition("</title>")[0]
    assert project.run("report", "crash.py").exit_code == 2
    assert "crashes while it is built" in page.read_text(encoding="utf-8")


def test_without_a_request_nothing_is_counted(open_report):
    page = open_report(PLAIN, "--no-probe")
    assert "not counted" in page.locator(".tree").inner_text()
    assert "no request was captured" in page.locator("#unseen").inner_text()
    assert "Rules skipped for main:" in page.locator("#unseen").inner_text()


def test_after_every_target_fails_the_page_says_so(project):
    project.write("agent.py", "1 / 0\nopen('prompt.md')")
    page, prompt = project.write("report.html", "old"), project.write("prompt.md", "Be brief.")
    assert [project.run("report", "agent.py", "-o", file).exit_code for file in (page, prompt)] == [2, 2]
    text = page.read_text(encoding="utf-8")
    assert "No agent was seen" in text and "ZeroDivisionError" in text
    assert prompt.read_text() == "Be brief."


def test_a_failure_among_several_targets_is_on_the_page(project):
    project.write("good.py", PLAIN)
    project.write("bad.py", f"1 / 0\n{PLAIN}")
    assert project.run("report", ".").exit_code == 2
    assert "ZeroDivisionError" in (project.folder / "stacklint-report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["agent.py", "prompt.md"])
def test_the_agents_own_files_are_not_overwritten(project, name):
    project.write("prompt.md", "Be brief.")
    project.write("agent.py", f"open('prompt.md').read()\n{PLAIN}")
    before = (project.folder / name).read_bytes()
    assert project.run("report", "agent.py", "-o", name).exit_code == 2
    assert (project.folder / name).read_bytes() == before
