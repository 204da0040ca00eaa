"""Reading a script or a notebook into a `Source`."""

import ast
import json
import re
import tokenize
from pathlib import Path

from stacklint.snapshot import Cell, Source

MAX_SOURCE_BYTES = 5 * 2**20
MAX_NOTEBOOK_BYTES = 100 * 2**20
"""Higher, because a notebook holds its outputs too."""

_MAGIC = re.compile(r"^([ \t]*)(?:[\w, ]+=\s*)?[%!](?![= ]).*|^([ \t]*)[%!] .*|^()\??[\w.]+\?{1,2}$")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


class UnreadableSource(Exception):
    """The message says why, without naming the file."""


def read_source(path: str, module: str = "") -> Source:
    is_notebook = path.endswith(".ipynb")
    limit = MAX_NOTEBOOK_BYTES if is_notebook else MAX_SOURCE_BYTES
    try:
        if Path(path).stat().st_size > limit:
            raise UnreadableSource(f"it is larger than the limit of {limit // 2**20} MiB")
        if is_notebook:
            return _read_notebook(path, module)
        with tokenize.open(path) as file:
            return Source(path, file.read(), module)
    except OSError as error:
        raise UnreadableSource(error.strerror) from error
    except (SyntaxError, UnicodeError) as error:
        raise UnreadableSource(f"its text is not UTF-8, nor in the encoding of its coding line ({error})") from error


def _read_notebook(path: str, module: str) -> Source:
    try:
        raw_cells = json.loads(Path(path).read_bytes())["cells"]
        codes = [
            (number, "".join(cell["source"])) for number, cell in enumerate(raw_cells, 1) if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UnreadableSource(f"it is not a Jupyter notebook ({type(error).__name__}: {error})") from error
    lines: list[str] = []
    cells = []
    for number, code in codes:
        cells.append(Cell(number, len(lines) + 1))
        lines += _as_python(code.replace("\r\n", "\n"))
    return Source(path, "\n".join(lines) + "\n", module, tuple(cells))


def _as_python(code: str) -> list[str]:
    """The lines of a cell with its magics disabled. A cell that is still no Python becomes comments."""
    lines = code.split("\n")
    if not code.lstrip().startswith("%%") or code.lstrip().startswith(_PYTHON_CELL_MAGICS):
        for candidate in (lines, [_MAGIC.sub(r"\1\2\3pass", line) for line in lines]):
            if isinstance(Source("", "\n".join(candidate)).tree, ast.Module):
                return candidate
    return [f"# {line}" for line in lines]
