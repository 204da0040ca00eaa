"""Reading a script or a notebook into a `Source`."""

import json
import tokenize
from pathlib import Path

from stacklint.snapshot import Source
from stacklint.syntax.notebooks import join_cells

MAX_SOURCE_BYTES = 5 * 2**20
MAX_NOTEBOOK_BYTES = 100 * 2**20
"""Higher, because a notebook holds its outputs too."""
_PYTHON = (None, "python")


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
            (number, "".join(cell["source"]))
            for number, cell in enumerate(raw_cells, 1)
            # VS Code lets a code cell be in another language.
            if cell["cell_type"] == "code" and cell.get("metadata", {}).get("vscode", {}).get("languageId") in _PYTHON
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableSource(f"it is not a Jupyter notebook ({type(error).__name__}: {error})") from error
    return join_cells(path, module, codes)
