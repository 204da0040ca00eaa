"""How far the `permissions` of a deep agent let a call of a file tool get."""

import functools
import posixpath

from stacklint.snapshot.catalogue import FILE_TOOLS
from stacklint.worker.describe.permissions.policy import matches
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.proof.call_inputs import Calls
from stacklint.worker.probe.proof.hooks import HookLimit
from stacklint.worker.probe.proof.root_code import RootCode, tools_run_by
from stacklint.worker.spy.tree import LiveAgent


@functools.cache
def may_change_rules(run: RootCode) -> bool:
    changes, held = run.changes, run.code.objects.values()
    rules = [each for each in held if is_a(each, "FilesystemPermission")]
    is_rebound = any(changes.may_rebind(name, rule) for rule in rules for name in ("paths", "operations", "mode"))
    return is_rebound or any(changes.may_change(rule.paths, "paths") for rule in rules)


def limit_by_rules(run: RootCode, agent: LiveAgent, calls: Calls) -> HookLimit:
    operations = {operation for operation, tools in FILE_TOOLS.items() if calls.tool in tools}
    rules = [each for each in run.described[agent.route].safety.permissions if operations & {*each.operations}]
    if any(each.mode == "deny" for each in rules) and may_change_rules(run):
        return HookLimit("runs", run.changes.doubt_about("its rules"))
    tool = tools_run_by(agent)[str(calls.tool)]
    if isinstance(path := calls.arguments.get("file_path"), str) and "file_path" in tool.args:
        if rules and "\\" in path:
            return HookLimit("runs", "a path with backslashes")
        path = posixpath.normpath("/" + path.lstrip("/"))
        rule = next((rule for rule in rules if any(matches(each, path) for each in rule.paths)), None)
        return HookLimit("refused") if rule and rule.mode == "deny" else HookLimit()
    leading = [rule for index, rule in enumerate(rules) if all(each.mode == "deny" for each in rules[: index + 1])]
    patterns = [pattern for rule in leading for pattern in rule.paths]
    if "/**" not in patterns:
        return HookLimit()
    # A pattern reaches only as many names with a dot as it spells.
    deepest = "/.a" * (1 + max(each.count("/") for each in patterns))
    hidden = ("/.a", "/a/.b", "/.a/b", "/a/b/.c/d/e", deepest)
    if missed := next((path for path in hidden if not any(matches(each, path) for each in patterns)), None):
        return HookLimit("runs", f"a `/**` that misses names with a dot in front, as in `{missed}`")
    return HookLimit("refused")
