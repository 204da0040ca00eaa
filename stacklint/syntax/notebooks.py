"""A notebook's code cells as one text, with a gap for each cell that cannot be read."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stacklint.snapshot import Cell, Place, Problem, Site, Source
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.syntax.builders import building_definitions
from stacklint.syntax.ipython import SkippedMagic, commented, translate

_NEWLINE = re.compile(r"\r\n?|\n")
_IMPORTED = re.compile(r"\b(?:from|import) +([\w.]+)")
_SCRIPT = re.compile(r"""["']([^"']+\.(?:i?py|ipynb))["']|(\S+\.(?:i?py|ipynb))\b""")


def join_cells(path: str, module: str, codes: Sequence[tuple[int, str]]) -> Source:
    """`codes` has the number and the text of each code cell."""
    lines: list[str] = []
    cells, gaps = [], []
    skipped: list[tuple[int, SkippedMagic]] = []
    for number, code in codes:
        first = len(lines) + 1
        cells.append(Cell(number, first))
        written = _NEWLINE.split(code)
        python = translate(written)
        if error := _syntax_error(python.lines):
            line, reason = error
            message = f"this cell cannot be parsed, so it was not run: {reason}"
            gaps.append(Problem(message, "correct it, or make it a raw cell", _at(path, first + line), "unparsed-cell"))
            lines += commented(written)
        else:
            skipped += [(first + each.line, each) for each in python.skipped]
            lines += python.lines
    source = Source(path, "\n".join(lines) + "\n", module, tuple(cells))
    return replace(source, gaps=(*gaps, *_skipped_builders(source, skipped)))


def _syntax_error(lines: list[str]) -> tuple[int, str] | None:
    """The line, from 0, and what is wrong there."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1, error.msg
    except (ValueError, RecursionError, MemoryError) as error:
        return 0, str(error) or "it is nested too deeply"
    return None


def _skipped_builders(source: Source, skipped: list[tuple[int, SkippedMagic]]) -> Iterator[Problem]:
    folder = Path(source.path).parent
    names = _building_names(source, folder) if skipped else set()
    for line, each in skipped:
        scripts = [folder / (quoted or bare) for quoted, bare in _SCRIPT.findall(each.text)]
        runs_a_file = each.magic in ("%run", "%load")
        if (
            (runs_a_file and not (scripts and all(map(_is_file, scripts))))
            or any(_file_may_build(script, set()) for script in scripts)
            or not names.isdisjoint(re.findall(r"\w+", each.text))
            or _may_build(each.text, folder, set())
        ):
            advice = "check the file that it runs" if runs_a_file else "build the agent in a cell of plain Python"
            message = f"`{each.magic}` was not run, and it may build an agent"
            yield Problem(message, advice, _at(source.path, line), "skipped-magic")


def _building_names(source: Source, folder: Path) -> set[str]:
    """The notebook's names for the constructors, for its own factories, and for modules beside it that have some."""
    names = {
        alias.asname or alias.name
        for node in source.nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if alias.name in CONSTRUCTORS or _module_may_build(getattr(node, "module", None) or alias.name, folder, set())
    }
    return names | {definition.name for found in building_definitions(source, names) for definition in found}


def _may_build(text: str, folder: Path, seen: set[Path]) -> bool:
    modules = _IMPORTED.findall(text)
    return any(name in text for name in CONSTRUCTORS) or any(_module_may_build(each, folder, seen) for each in modules)


def _module_may_build(module: str, folder: Path, seen: set[Path]) -> bool:
    base = folder.joinpath(*module.split("."))
    return any(_file_may_build(file, seen) for file in (Path(f"{base}.py"), base / "__init__.py"))


def _file_may_build(file: Path, seen: set[Path]) -> bool:
    if file in seen or not _is_file(file):
        return False
    seen.add(file)
    with contextlib.suppress(OSError):
        text = file.read_text(errors="replace")
        return "%run" in text or _may_build(text, file.parent, seen)
    return True


def _is_file(path: Path) -> bool:
    with contextlib.suppress(OSError):  # The name comes from free text, and may be too long for one.
        return path.is_file()
    return False


def _at(path: str, line: int) -> Place:
    return Place("exact", (Site(path, line),))
