"""The `.env` file that a `langgraph.json` names."""

import io
from pathlib import Path

from stacklint.paths import shown
from stacklint.snapshot import Problem
from stacklint.worker.runtime.state import EntryError


def server_variables(path: str) -> dict[str, str]:
    import dotenv

    subject = f"{shown(path)}, which langgraph.json names,"
    misencoded = Problem(f"{subject} is not saved as UTF-8", "save it as UTF-8, which the LangGraph server expects")
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise EntryError(Problem(f"{subject} cannot be read: {error.strerror}")) from error
    except UnicodeError as error:
        raise EntryError(misencoded) from error
    if "\0" in text:  # UTF-16 without its mark.
        raise EntryError(misencoded)
    return {name: value for name, value in dotenv.dotenv_values(stream=io.StringIO(text)).items() if value}
