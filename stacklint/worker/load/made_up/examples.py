"""`.env.example` and its kin: the variables and the files that a project says it needs."""

import functools
import re
from pathlib import Path

from stacklint.worker.load.made_up.standins import text_for
from stacklint.worker.runtime.state import current

_FILE_NAME = re.compile(
    r"\.?env([._-]\w+)?[._-](example|sample|template|dist|defaults?|tpl)|\.?(example|sample|template)[._-]env",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|((?!#).*?)(?:[ \t]+#.*)?[ \t]*$)""",
    re.MULTILINE,
)
_EXAMPLE_OF = re.compile(r"[._-](example|sample|template|dist)(?=$|\.(ya?ml|toml|json|ini|cfg|conf|py)$)")
_SETTINGS_FOLDERS = (".", "config", "configs", "conf", "settings")
_BLANK = re.compile(r"change.?(me|this)|replace.?me|todo|x{3,}|\.{3}|<.*>|your[ _-].*", re.IGNORECASE)
"""What stands where the user is to fill in a value."""
_REFERENCE = re.compile(r"\$\{(\w+)(?::?-([^}]*))?\}")


@functools.cache
def example_values() -> dict[str, tuple[str, str]]:
    """By variable: its value, and the name of its file. The file that is nearest to the target wins.

    python-dotenv need not be installed where the target runs.
    """
    found: dict[str, tuple[str, str]] = {}
    for folder in reversed(current.job.folders):
        for file in sorted(Path(folder).iterdir(), reverse=True):
            if _FILE_NAME.fullmatch(file.name) and file.is_file():
                for name, *values in _ASSIGNMENT.findall(file.read_text("utf-8-sig", "replace")):
                    if value := _expanded("".join(values), found):
                        found[name.upper()] = (text_for(name) if _BLANK.fullmatch(value) else value), file.name
    return found


def missing_files() -> dict[Path, Path]:
    """Each file that is not there although an example of it is, such as `config.example.yaml`, with that example."""
    folders = [Path(above, name) for above in current.job.folders for name in _SETTINGS_FOLDERS]
    files = (file for folder in folders if folder.is_dir() for file in folder.iterdir())
    # The name comes first, since each file that is looked at becomes an input of the run.
    files = (file for file in files if _EXAMPLE_OF.search(file.name) and file.is_file())
    meant = ((file.with_name(_EXAMPLE_OF.sub("", file.name) or file.name), file) for file in files)
    return {real: file for real, file in meant if not real.exists() and not _FILE_NAME.fullmatch(file.name)}


def _expanded(value: str, earlier: dict[str, tuple[str, str]]) -> str:
    return _REFERENCE.sub(lambda match: earlier.get(match[1].upper(), (match[2] or "",))[0], value)


def is_example(path: str) -> bool:
    return bool(_FILE_NAME.fullmatch(Path(path).name) or _EXAMPLE_OF.search(Path(path).name))
