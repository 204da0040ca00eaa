import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import stacklint
from stacklint.output.mermaid import render_mermaid
from stacklint.snapshot import Agent, Place, Snapshot

NEWSROOM = Path(__file__).parent / "samples" / "newsroom.py"


def snapshot_of(name, target="agent.py"):
    return Snapshot(target, (Agent((name,), "plain", Place("call", ()), 0, assembled=True),))


def test_every_agent_is_a_node_below_its_parent(project):
    chart = render_mermaid([stacklint.capture(project.write("agent.py", NEWSROOM.read_bytes()))])
    labels = dict(re.findall(r'(agent\d+)\["(.*)"\]', chart))
    assert len(labels) == 9
    assert re.findall(r"(\w+) --> (\w+)", chart) == [("agent0", f"agent{number}") for number in range(1, 8)]
    assert "agent0 -.->|async| agent8" in chart
    assert "house_style (user)" in labels["agent0"]
    assert "publish (approval)" in labels["agent0"]
    assert labels["agent7"] == "<b>wire</b><br/><i>not seen</i>"


def test_several_targets_get_a_box_each():
    assert render_mermaid([snapshot_of("main", "a.py"), Snapshot("failed.py"), snapshot_of("main", "b.py")]).split(
        "\n"
    ) == [
        "flowchart LR",
        '  subgraph target0["a.py"]',
        '    agent0["<b>main</b>"]',
        "  end",
        '  subgraph target1["b.py"]',
        '    agent1["<b>main</b>"]',
        "  end",
    ]


@given(st.text('"]<>`#;%*_|&\\ab好 ', min_size=1))
def test_a_name_stays_text(name):
    label = re.fullmatch(r'flowchart LR\n  agent0\["<b>((?:[\w ]|#\d+;)+)</b>"\]', render_mermaid([snapshot_of(name)]))[
        1
    ]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == name
