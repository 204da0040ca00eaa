"""How a command under `--run` and stacklint find each other, and what each capture says about itself.

The recording is a folder. Each capture in it is a job's scratch folder, with one file more.
"""

from dataclasses import dataclass
from typing import Literal

VARIABLE = "STACKLINT_RECORDING"
"""Holds the recording's path. `sitecustomize.py` spells this name and the next two itself."""
STARTED_FILE = "started"
"""A line with the version of each Python that the command started."""
TROUBLE_FILE = "trouble"
"""A line for each error of our own that the command was spared."""
JOB_FILE = "job.json"
CAPTURES_FOLDER = "captures"
CAPTURE_FILE = "capture.json"

Stage = Literal["built", "hosted", "exit", "run"]
STAGES: tuple[Stage, ...] = ("built", "hosted", "exit", "run")
"""When an agent is captured. A later stage knows more of it."""


@dataclass(frozen=True)
class Capture:
    stage: Stage
    process: int
    order: int
    """The capture's position within its process."""
    roots: dict[int, str]
    """The fingerprint of each root agent, by its `order`."""
    adopted: list[str]
    """The fingerprints of the agents that these use as subagents."""
    files: list[str]
    """The user's files that are running but are no imported modules."""
