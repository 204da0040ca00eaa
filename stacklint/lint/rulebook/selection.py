"""What the settings say about each rule. A rule's own name outranks its family's, and that outranks `all`."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from stacklint.errors import StacklintError
from stacklint.kit.declaring import Rule, Severity
from stacklint.lint.rulebook.catalogue import suggestion
from stacklint.lint.rulebook.registry import EVERY_RULE, known_rules
from stacklint.settings import Project, file_patterns


class RuleSelection:
    def __init__(self, project: Project) -> None:
        self._project, settings = project, project.settings
        self.known = {rule.name: rule for rule in known_rules(project)}
        self._check_names("select", settings.select)
        self._check_names("ignore", settings.ignore)
        self._check_names("severity", settings.severity)
        self._check_names("per-file-ignores", (name for names in settings.per_file_ignores.values() for name in names))
        self._per_file = [
            (file_patterns("per-file-ignores", [glob]), names) for glob, names in settings.per_file_ignores.items()
        ]
        self.rules: Sequence[Rule] = [
            rule for rule in self.known.values() if _rank(rule, settings.select) > _rank(rule, settings.ignore)
        ]

    def severity(self, rule: str, default: Severity) -> Severity:
        overrides = self._project.settings.severity
        return Severity(next((overrides[name] for name in _names(self.known[rule]) if name in overrides), default))

    def ignores_file(self, rule: str, path: str) -> bool:
        file, folder = Path(path).resolve(), self._project.folder.resolve()
        return file.is_relative_to(folder) and any(
            _rank(self.known[rule], names) and pattern.match_file(file.relative_to(folder))
            for pattern, names in self._per_file
        )

    def _check_names(self, setting: str, names: Iterable[str]) -> None:
        valid = {name for rule in self.known.values() for name in _names(rule)}
        for name in names:
            if name not in valid:
                raise StacklintError(f"`{setting}`: there is no rule or family `{name}`; {suggestion(name, valid)}")


def _names(rule: Rule) -> tuple[str, ...]:
    return rule.name, rule.family, EVERY_RULE


def _rank(rule: Rule, names: Collection[str]) -> int:
    """How specifically a list names the rule. 0: not at all."""
    return max((rank for rank, name in enumerate(reversed(_names(rule)), 1) if name in names), default=0)
