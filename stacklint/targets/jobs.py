"""From a target to a job: its project root, import paths and settings."""

import contextlib
import os
import re
from dataclasses import asdict
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.job import Job
from stacklint.settings import Project, table_of_another_tool
from stacklint.snapshot.priced_script import SCRIPT
from stacklint.targets.discovery import Target
from stacklint.targets.langgraph_config import FILE_NAME, ServerConfig, read_server_config, served_by_images
from stacklint.targets.options import LoadOptions
from stacklint.targets.tables import permissions_of, project_of, settings_of

_TOP_MARKERS = ("pyproject.toml", "setup.py", ".git")
_MARKERS = (FILE_NAME, "requirements.txt", *_TOP_MARKERS)
_IMPORT = re.compile(rb"^[ \t]*(?:from(?= +[\w.]+ +import)|import) +([\w.]+)", re.MULTILINE)
_SCANNED_BYTES = 2**16


def plan_job(target: Target, run: Project, options: LoadOptions) -> Job:
    project = project_of(target, run)
    file = target.location if isinstance(target.location, Path) else None
    roots = _roots(file.parent if file else project.folder)
    server = target.server or _server_above(file, roots)
    graphs = [graph for graph in server.graphs if graph.location == target.location] if server else []
    served = [graph.name for graph in graphs]
    root = server.folder if server and served else roots[0]
    layers = settings_of(target, project)
    env = (server.env if server and served else {}) | {
        key: value for layer in layers for key, value in layer.env.items()
    }
    env |= options.env

    first, module = _import_position(file, roots) if file else (root, str(target.location))
    paths = [first, *(project.folder / path for layer in layers for path in layer.paths)]
    paths += [root / entry for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
    paths += [*(server.paths if server else ()), *(path for base in roots for path in (base, base / "src"))]
    paths += [path for base in roots for path in _paths_of_tests(base)]
    is_priced = options.tries and options.lock is None and project.settings.limits.needs_conversation
    scripts = [SCRIPT] * is_priced if options.scripts is None else options.scripts
    return Job(
        target.label,
        str(file.parent if file and file.suffix == ".ipynb" else root),
        str(file) if file else None,
        module,
        target.name,
        only_named=bool(target.name) and not target.discovered,
        discovered=target.discovered,
        factories=list(target.factories.called),
        deciding_factories=list(target.factories.deciding),
        project_names=asdict(target.project_names),
        has_policy=any(layer.has_policy for layer in layers),
        script=target.script,
        served=served,
        listings=[asdict(graph.listing) for graph in graphs if graph.listing],
        folders=[str(folder) for folder in _folders(file.parent if file else root, roots[-1])],
        paths=[str(path) for path in dict.fromkeys(paths) if path.is_dir()],
        settings_folder=str(project.folder),
        env=env,
        env_file=str(server.env_file) if server and served and server.env_file else None,
        before_import="\n".join(filter(None, (layer.before_import for layer in layers))) or None,
        setup=next((layer.setup for layer in reversed(layers) if layer.setup), None),
        context=next((layer.context for layer in reversed(layers) if layer.context is not None), None),
        allow=sorted({*options.allow, *permissions_of(target, run)[0]}),
        timeout=options.timeout or project.settings.timeout,
        probe=options.probe,
        rehearse=project.settings.rehearse,
        scripts=[asdict(script) for script in scripts],
        tool_results={tool: result for layer in layers for tool, result in layer.tool_results.items()},
        hosts=project.settings.hosts,
        verbose=options.verbose,
        is_watched=options.is_watched,
        is_for_lock=options.lock is not None,
    )


def _roots(folder: Path) -> list[Path]:
    """The folders that look like a project root, nearest first. Without one: where Python would be run from."""
    found = []
    for above in (folder, *folder.parents):
        if any((above / marker).exists() for marker in _MARKERS):
            found.append(above)
        if any((above / marker).exists() for marker in _TOP_MARKERS):
            break
    return found or [Path.cwd() if folder.is_relative_to(Path.cwd()) else folder]


def _paths_of_tests(root: Path) -> list[Path]:
    """pytest's `pythonpath`, by which many projects say what their imports start at."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        table = table_of_another_tool(root, "tool", "pytest")
        listed = table.get("ini_options", table)["pythonpath"]
        return [(root / each).resolve() for each in (listed.split() if isinstance(listed, str) else listed)]
    return []


def _folders(nearest: Path, top: Path) -> list[Path]:
    """The folders from the target's up to the repository's. Without one, up to the folder above the project."""
    above = [nearest, *nearest.parents]
    last = next((folder for folder in above if (folder / ".git").exists()), top.parent)
    return [folder for folder in above if folder.is_relative_to(last) and os.access(folder, os.R_OK)]


def _server_above(file: Path | None, roots: list[Path]) -> ServerConfig | None:
    """The `langgraph.json` that lists the file, or else the nearest."""
    servers = []
    for root in roots:
        # A broken one is reported when it is a target itself.
        with contextlib.suppress(StacklintError):
            servers.append(read_server_config(root / FILE_NAME))
    folders = _folders(file.parent, roots[-1]) if file else []
    servers += filter(None, [served_by_images(roots[0], folders)])
    listing = (server for server in servers if any(graph.location == file for graph in server.graphs))
    return next(listing, servers[0] if servers else None)


def _import_position(file: Path, roots: list[Path]) -> tuple[Path, str | None]:
    """The folder to import from, and the dotted name if the file is a member of a package."""
    if file.suffix != ".py" or not file.stem.isidentifier():
        return file.parent, None
    imports = _imported_names(file)
    levels = max((len(name) - len(name.lstrip(".")) for name in imports), default=0)
    base = file.parent
    while (base / "__init__.py").is_file() and base.name.isidentifier():
        base = base.parent
    # A checkout may be a package under a name that no `import` statement could spell.
    if (base / "__init__.py").is_file() and base.name and "." not in base.name and _imports_relatively(base, file):
        base = base.parent
    # A folder with no `__init__.py` is a package too, if the file's own imports treat it as one.
    for top in (folder for root in roots for folder in (root / "src", root) if folder in base.parents):
        package = file.relative_to(top).parts[0]
        names_it = any(name.startswith(f"{package}.") for name in imports)
        if names_it or levels >= len(file.relative_to(base).parts):
            base = top
            break
    for root in (root for root in roots if base.is_relative_to(root) and not (root / root.name).exists()):
        members = (name.split(".")[1] for name in imports if name.startswith(f"{root.name}."))
        if any((root / each).is_dir() or (root / f"{each}.py").is_file() for each in members):
            base = root.parent  # The root is a package itself.
    if levels and base == file.parent:
        base = base.parent
    dotted = ".".join(file.relative_to(base).with_suffix("").parts).removesuffix(".__init__")
    return base, dotted if base != file.parent else None


def _imports_relatively(package: Path, file: Path) -> bool:
    """Whether the file, or a package around it, reaches up to `package` with a relative import."""
    members = [file, *(folder / "__init__.py" for folder in file.parents if package in folder.parents)]
    depths = ((member, len(member.relative_to(package).parts)) for member in members)
    return any(name.startswith("." * depth) for member, depth in depths for name in _imported_names(member))


def _imported_names(file: Path) -> list[str]:
    with contextlib.suppress(OSError), file.open("rb") as opened:
        return [name.decode() for name in _IMPORT.findall(opened.read(_SCANNED_BYTES))]
    return []
