"""The lines of `stacklint trace`, with their colours as classes, so that the page and the terminal cannot differ."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import click

from stacklint.output.trace import render_scene
from stacklint.snapshot import Agent
from stacklint.snapshot.rehearsal import Scene

_LINE = re.compile(r"((?:[ │]|\x1b\[\d+m)*)(.*)")
_RESET = "\x1b[0m"
_CLASSES = {1: "bold", 2: "dim", 31: "red", 32: "green", 33: "yellow", 34: "blue", 35: "magenta", 36: "cyan"}


class Line(NamedTuple):
    margin: str
    text: str
    classes: list[str]


def trace_lines(root: Agent, scene: Scene) -> Iterator[Line]:
    _title, _, steps = render_scene(root, scene).partition("\n")
    for margin, text in (_LINE.findall(line)[0] for line in steps.strip("\n").split("\n")):
        style = margin.rpartition(_RESET)[2]
        classes = [name for code, name in _CLASSES.items() if f"\x1b[{code}m" in style]
        yield Line(click.unstyle(margin), click.unstyle(text), classes)
