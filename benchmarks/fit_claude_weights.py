"""Fits `stacklint/tokens/claude_weights.py` to ctok. It needs Python 3.12 and numpy.

Usage: python benchmarks/fit_claude_weights.py TEXTS.jsonl

Each line is a JSON string of about a paragraph. Give every language its share, and English also as tools' JSON.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from stacklint.tokens import anthropic, claude_estimate, claude_weights

FEWEST_TEXTS = 40
"""A character gets a weight of its own if so many texts have it, and its script is small."""
RIDGE = 0.003


def main() -> None:
    texts = [json.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
    rows = [claude_estimate.features(text) for text in texts]
    having = Counter(name for row in rows for name in +row)
    names = sorted(name for name, count in having.items() if name[1:] or (count >= FEWEST_TEXTS and name < "\u0500"))
    counts = np.array([[row[name] for name in names] for row in rows], float)
    columns = []
    for vocabulary in ("3.0", "4.7"):
        # Divided by the true count, so that it is the relative error that is made least.
        shares = counts / np.array([[anthropic.with_ctok(text, vocabulary)] for text in texts])
        columns.append(np.linalg.solve(shares.T @ shares + RIDGE * np.eye(len(names)), shares.sum(0)))
    entries = [f"{json.dumps(name)}: ({old:.3f}, {new:.3f})," for name, old, new in zip(names, *columns, strict=True)]
    lines = "".join(f"    {' '.join(entries[start : start + 3])}\n" for start in range(0, len(entries), 3))
    Path(claude_weights.__file__).write_text(
        '"""For the tokenizers before and from Opus 4.7. Written by `benchmarks/fit_claude_weights.py`."""\n\n'
        f"WEIGHTS: dict[str, tuple[float, float]] = {{\n{lines}}}  # fmt: skip\n"
    )


if __name__ == "__main__":
    main()
