import tempfile
import uuid
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint.compare.volatile import LockMasks
from stacklint.snapshot import Snapshot, Source

NOW = datetime(2031, 3, 7, 9, 5, 42, 123456)
PROJECT = Path("/srv/build/shop")
moments = st.datetimes(datetime(2025, 1, 1), datetime(2060, 1, 1))


def masked(text, *, code="", inputs=(), now=NOW, project=PROJECT):
    snapshot = Snapshot("agent.py", sources={"agent.py": Source("agent.py", code)}, inputs=tuple(map(str, inputs)))
    return LockMasks(snapshot, project, now).text(text)


SPELLINGS = {
    "Date: %Y-%m-%d.": "Date: <date>.",
    "%Y-%m-%dT%H:%M:%S.%f+00:00": "<date>T<time>",
    "%Y-%m-%d %H:%M:%S CEST": "<date> <time>",
    "%A, %B %d, %Y at %I:%M %p": "<date> at <time>",
    "%a %b %d, %Y": "<date>",
    "%d %B %Y": "<date>",
    "%d.%m.%Y or %m/%d/%y": "<date> or <date>",
    "%a %b %d %H:%M:%S %Y": "<date>",
    "logs/%Y%m%d_%H%M%S.txt": "logs/<date>.txt",
    "今天是%Y年%m月%d日。": "今天是<date>。",
    "The time is %H:%M.": "The time is <time>.",
    "The current year is %Y.": "The current year is <date>.",
    "It is now %B %Y.": "It is now <date>.",
    "Today is %A.": "Today is <date>.",
    "It is %A, %B %d, %H:%M.": "It is <date>, <time>.",
    "Current time (Europe/Berlin): %H:%M": "Current time (Europe/Berlin): <time>",
    "%Y-%m-%d (%A)": "<date> (<date>)",
}


@given(moments)
def test_the_clock_reads_the_same_at_every_moment(now):
    text = "\n".join(now.strftime(spelling) for spelling in SPELLINGS)
    assert masked(text, now=now).split("\n") == list(SPELLINGS.values())


@given(moments)
def test_other_dates_read_the_same_at_every_moment(now):
    text = "The date format is 2019-04-01, or April 1, 2019. We open on Monday at 09:00.\nSales in 2031 rose."
    assert masked(text, now=now) == text


@pytest.mark.parametrize("text", ["The date of sale: 2031-11-20", "Due date: November 20, 2031", "date 20.11.2031"])
def test_the_year_of_another_date_is_no_reading(text):
    assert masked(text) == text


def test_unix_time_is_masked_only_near_the_present():
    assert masked(f"{NOW.timestamp()} {NOW.timestamp() * 1000:.0f} 4155550123") == "<time> <time> 4155550123"


@pytest.mark.parametrize(
    "text",
    [
        "Offers end on 2031-03-07.",
        "The time limit is 17:00.",
        "The current price list is that of 2031.",
        "Today we bake for Friday.",
        "Use the workspace 1b4e28ba-2fa1-41d2-883f-0016d3cca427.",
        "Write to /tmp/results and /srv/build/shop/out.",
    ],
)
def test_what_the_author_wrote_stays(text, tmp_path):
    (tmp_path / "prompt.md").write_text(text)
    assert masked(text) != text
    assert masked(text, code=f"PROMPT = {text!r}") == text
    assert masked(text, inputs=[tmp_path / "prompt.md"]) == text


def test_a_comment_or_a_list_of_names_does_not_make_a_reading_the_authors():
    code = "'Made on 2031-03-07.'\n# Updated 2031-03-07\nDAYS = ['Thursday', 'Friday']\nAPI = '2031-01-01'"
    assert masked("Today is Friday. 2031-03-07. The year is 2031.", code=code) == (
        "Today is <date>. <date>. The year is <date>."
    )


@given(st.uuids(version=4))
def test_random_ids(value):
    text = f"{value} {value.hex} session_id={value.hex[:8]} run-{value.hex[:12]} <Db object at 0x7f3a{value.hex[:8]}>"
    assert masked(text) == "<id> <id> session_id=<id> run-<id> <Db object at <id>>"


def test_digests_and_name_based_ids_stay():
    text = f"commit 9fceb02d0ae598e95dc970b74767f19372d61af8, {uuid.uuid5(uuid.NAMESPACE_DNS, 'shop')}"
    assert masked(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Files are in {PROJECT}/data.", "Files are in <project>/data."),
        (f"In `{PROJECT}`, not {PROJECT}-old or /mnt{PROJECT}", f"In `<project>`, not {PROJECT}-old or /mnt{PROJECT}"),
        (f"{Path.home()}/.config/shop", "<home>/.config/shop"),
        (f"{tempfile.gettempdir()}/tmpk3_x9qab/notes.md", "<tmp>/tmp<id>/notes.md"),
        ("/tmp/shop-k3_x9qab", "<tmp>/shop-<id>"),
        ("/opt/venv/lib/python3.13/site-packages/kit/skills", "<site-packages>/kit/skills"),
    ],
)
def test_local_paths(text, expected):
    assert masked(text) == expected


def test_a_container_folder_is_not_confused_with_the_agents_own_paths():
    text, project = "/workspace/skills/triage/SKILL.md", Path("/workspace")
    assert masked(text, project=project, code="skills = ['/workspace/skills/']") == text
    assert masked(text, project=project) == "<project>/skills/triage/SKILL.md"


def test_a_folder_above_the_project_is_named_from_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    assert masked(f"{tmp_path}/shared {tmp_path}/app/a", project=tmp_path / "app") == "<repository>/shared <project>/a"


def test_a_secret_is_masked_even_where_it_is_written():
    text = "Use sk-ant-api03-abcdefghijklmnop and postgres://shop:hunter2@db/orders, task-list-of-the-2nd-quarter."
    assert masked(text, code=repr(text)) == (
        "Use <secret> and postgres://shop:<secret>@db/orders, task-list-of-the-2nd-quarter."
    )


def test_a_placeholder_becomes_the_name_that_a_real_key_does():
    assert masked("sk-stacklint-placeholder-OPENAI_API_KEY, or $GITHUB_TOKEN") == "$OPENAI_API_KEY, or $GITHUB_TOKEN"
