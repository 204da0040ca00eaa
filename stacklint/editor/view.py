"""The latest results in the protocol's terms: diagnostics, hints, hovers and actions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import Workspace

from stacklint.editor.actions import Edits, fix_edits, ignore_edits
from stacklint.editor.costs import Cost, hint_label, hover_text
from stacklint.editor.documents import InspectedFile
from stacklint.editor.results import Results, absolute
from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Span
from stacklint.lint.suppress.ignores import UNUSED_IGNORE
from stacklint.output.terminal import one_line
from stacklint.snapshot import Source
from stacklint.syntax.builders import builder_calls

SOURCE = "stacklint"
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFO: types.DiagnosticSeverity.Information,
}
_NOT_CHECKED = "No target built this agent. `stacklint check` leaves out tests, ignored files and what `targets` omits."


def file_of(uri: str) -> Path | None:
    return absolute(path) if (path := to_fs_path(uri)) else None


def workspace_folders(workspace: Workspace) -> dict[Path, Path]:
    """Each folder's real path, and the path by which the editor knows it."""
    uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
    return {absolute(path): Path(path) for path in map(to_fs_path, uris) if path}


class EditorView:
    """The results, placed in the editor's buffers as they are when the view is made."""

    def __init__(self, results: Sequence[Results], workspace: Workspace) -> None:
        self._results, self._workspace = results, workspace
        self._open = {file_of(document.uri): document for document in workspace.text_documents.values()}
        self._pages = {rule: page for each in results for rule, page in each.pages.items()}
        self._documents: dict[Path, InspectedFile] = {}

    def files_with_findings(self) -> set[Path]:
        return {file for each in self._results for file in each.findings}

    def uri(self, file: Path) -> str:
        """The file's URI as the editor spells it, which may be through a link."""
        if file in self._open:
            return str(self._open[file].uri)
        folders = workspace_folders(self._workspace).items()
        known = (named / file.relative_to(real) for real, named in folders if file.is_relative_to(real))
        return from_fs_path(str(next(known, file))) or file.as_uri()

    def diagnostics(self, file: Path) -> list[types.Diagnostic]:
        return [self._diagnostic(finding) for finding in self._findings(file)]

    def hints(self, file: Path, within: types.Range) -> Iterator[types.InlayHint]:
        document = self._document(file)
        labels = {line: (hint_label(costs), hover_text(costs)) for line, costs in self._costs(file).items()}
        if file.suffix == ".py" and not any(file in each.texts for each in self._results):
            calls = builder_calls(Source(str(file), document.text))
            labels = {call.lineno - 1: ("not checked", _NOT_CHECKED) for call in calls}
        for line, (label, tooltip) in labels.items():
            if document.has_line(line) and within.start.line <= document.end_of(line).line <= within.end.line:
                yield types.InlayHint(document.end_of(line), label, tooltip=_markdown(tooltip), padding_left=True)

    def hover(self, file: Path, at: types.Position) -> types.Hover | None:
        document = self._document(file)
        sections = []
        for line, costs in self._costs(file).items():
            ranges = [document.range(cost.span) for cost in costs] if document.has_line(line) else []
            if any(each.start <= at <= min(each.end, document.end_of(line)) for each in ranges):
                sections.append(hover_text(costs))
        rules = dict.fromkeys(finding.rule for finding in self._findings_in(file, types.Range(at, at)))
        sections += [f"**{rule}**\n\n{self._pages[rule]}" for rule in rules if rule in self._pages]
        return types.Hover(_markdown("\n\n---\n\n".join(sections))) if sections else None

    def actions(self, file: Path, within: types.Range, folders: Sequence[Path]) -> Iterator[types.CodeAction]:
        """Only the files under `folders` are ever edited."""
        lines = types.Range(types.Position(within.start.line, 0), types.Position(within.end.line, 2**31 - 1))
        findings = self._findings_in(file, lines)
        for finding in findings:
            if finding.fix and (edits := fix_edits(finding.fix, self._document, folders)):
                title = f"{finding.fix.title[:1].upper()}{finding.fix.title[1:]}"
                title += "" if finding.fix.safe else " (unsafe)"
                yield self._action(title, finding, edits, is_preferred=finding.fix.safe)
        for finding in findings:
            can_be_ignored = finding.rule in self._pages and finding.rule != UNUSED_IGNORE
            edits = ignore_edits(finding, self._document) if can_be_ignored else None
            if edits and all(any(map(edited.is_relative_to, folders)) for edited in edits):
                yield self._action(f"Ignore {finding.rule} here", finding, edits)

    def _action(self, title: str, finding: Diagnostic, edits: Edits, is_preferred: bool = False) -> types.CodeAction:
        edit = types.WorkspaceEdit(changes={self.uri(file): own for file, own in edits.items()})
        kind = types.CodeActionKind.QuickFix
        return types.CodeAction(one_line(title), kind, [self._diagnostic(finding)], is_preferred, edit=edit)

    def _diagnostic(self, finding: Diagnostic) -> types.Diagnostic:
        labelled = [span for span in (finding.span, *finding.related) if span.label or span is not finding.span]
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(self.uri(Path(span.path)), self._range(span)), one_line(span.label or "related")
            )
            for span in labelled
        ]
        return types.Diagnostic(
            self._range(finding.span),
            finding.message,
            _SEVERITIES[finding.severity],
            finding.rule,
            source=SOURCE,
            related_information=related or None,
        )

    def _range(self, span: Span) -> types.Range:
        return self._document(Path(span.path)).range(span)

    def _findings(self, file: Path) -> list[Diagnostic]:
        """A file that two projects load gets each finding once."""
        found = (finding for each in self._results for finding in each.findings.get(file, ()))
        return list({(finding.rule, finding.span, finding.message): finding for finding in found}.values())

    def _findings_in(self, file: Path, within: types.Range) -> list[Diagnostic]:
        ranges = ((finding, self._range(finding.span)) for finding in self._findings(file))
        return [finding for finding, each in ranges if each.start <= within.end and within.start <= each.end]

    def _costs(self, file: Path) -> dict[int, list[Cost]]:
        """The file's costs, by line."""
        by_line: dict[int, list[Cost]] = {}
        for cost in (cost for each in self._results for cost in each.costs.get(file, ())):
            by_line.setdefault(cost.span.line - 1, []).append(cost)
        return dict(sorted(by_line.items()))

    def _document(self, file: Path) -> InspectedFile:
        if file not in self._documents:
            buffer = self._open[file].source if file in self._open else None
            inspected = next((each.texts[file] for each in self._results if file in each.texts), None)
            self._documents[file] = InspectedFile(inspected, buffer, self._workspace.position_codec)
        return self._documents[file]


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)
