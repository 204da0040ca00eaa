"""Which assumptions an expression rests on, by what flows into it and by the conditions that chose it.

This errs towards "it does": the cost of that is a skipped rule, and the cost of the reverse a false alarm.
"""

import ast
import inspect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from stacklint.snapshot import Assumption, Site
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import parameter_names
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.runtime import frames
from stacklint.worker.source.code import Code, at_site, first_line, namespace_of, source_of
from stacklint.worker.source.writers import (
    ADDING_ONE,
    class_members,
    function_called,
    handing_on,
    is_change,
    is_global,
    is_property,
    is_self,
    members_of,
    module_named,
    origin_of_import,
    rebinders_of,
    statements_in,
    writers_in,
)

MAX_STEPS = 4000
MAX_PATH = 3
START_UP = Assumption("result", "start-up code", "it did not run")

_CHOOSING = ("filter", "map", "filterfalse", "takewhile")
_COPYING = ("list", "tuple", "set", "sorted", "cast")


class Focus(NamedTuple):
    """The part of a value that is asked about."""

    key: str | None = None
    """One entry of a mapping."""
    members: bool = False
    """Only which items a list has, or which class an object is of; not what they are made from."""
    path: tuple[str, ...] = ()
    """The attributes that are read of it, as `state.tools` is of `app`."""


WHOLE = Focus()


class Dependence:
    """One question. `stack` is the user's calls that led here, innermost first."""

    def __init__(self, stack: Sequence[Site], unknown: Mapping[Site, Assumption], *, is_failure: bool = False) -> None:
        self._unknown = {**unknown, **assumptions.sites}
        self._words = assumptions.words
        self._is_failure = is_failure
        if is_failure:
            unset = {word: Assumption("variable", name, "not set") for word, name in assumptions.unset.items()}
            self._words = unset | {"argv": Assumption("argument", "sys.argv")} | assumptions.words
        codes = [code for site in stack if (code := at_site(site))]
        self._around = {above: inner for code in codes for inner, above in code.steps_up()}
        self._calls: dict[ast.AST, Code] = {
            inner.scope: outer for inner, outer in itertools.pairwise(codes) if inner.scope is not outer.scope
        }
        self._seen: set[tuple[ast.AST, Focus]] = set()
        self.has_given_up = False

    def of(self, code: Code, focus: Focus = WHOLE) -> list[Assumption]:
        self._seen = set()
        return list(dict.fromkeys(self._expression(code, focus)))

    def of_result(self, function: Code) -> list[Assumption]:
        self._seen = set()
        return list(dict.fromkeys(self._returned(function, WHOLE)))

    def of_conditions(self, code: Code) -> list[Assumption]:
        """What decided that a statement runs."""
        self._seen = set()
        return list(dict.fromkeys(self._conditions(code, {})))

    def _expression(self, code: Code, focus: Focus) -> Iterator[Assumption]:
        node = code.node
        if len(self._seen) > MAX_STEPS:  # Too far to follow, so it may rest on any of them.
            self.has_given_up = True
            yield from assumptions.made
            return
        if (node, focus) in self._seen:
            return
        self._seen.add((node, focus))
        parts: list[ast.AST] = list(ast.iter_child_nodes(node))
        focus = focus if isinstance(node, ast.Name | ast.Attribute) else focus._replace(path=())
        if isinstance(node, ast.Call | ast.Await | ast.Subscript | ast.Attribute):
            yield from self._failed_at(code)
        match node:
            case ast.Constant(value=str(text)) if (text.isupper() or "." in text) and _word(text) in self._words:
                yield self._words[_word(text)]
            case ast.Constant() if assumptions.blanks and code.site in assumptions.blanks:
                yield assumptions.blanks[code.site]
            case ast.Name(id=name):
                yield from self._name(code, name, focus)
            case ast.Attribute():
                yield from self._attribute(code, node, focus)
                is_method = getattr(code.source.parents.get(node), "func", None) is node  # It may read any attribute.
                path = () if is_method else (node.attr, *focus.path)[:MAX_PATH]
                parts, focus = ([] if is_self(node.value) else [node.value]), Focus(path=path)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items) if focus.members:
                parts = [item for item in items if isinstance(item, ast.Starred | ast.IfExp)]
            case ast.Dict() | ast.Call(func=ast.Name(id="dict")) if focus.key:
                parts = []
                for key, value in _entries(node):
                    if key in (focus.key, None):
                        yield from self._expression(code.at(value), Focus(None, focus.members) if key else focus)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                yield from self._expression(code.at(test), WHOLE)
                parts = [body, orelse]
            case ast.Call() if function := function_called(code, node):
                self._calls.setdefault(function.node, code)
                if function.owner and isinstance(instance := getattr(node.func, "value", None), ast.Call):
                    for each in members_of(function.owner).get("__init__", []):
                        self._calls.setdefault(each, code.at(instance))
                yield from self._returned(function, focus)
                parts = parts if focus == WHOLE else []
            case ast.Call() if self._is_failure and assumptions.has_set_config and called_name(node) == "get_config":
                yield Assumption("argument", "config")
            case ast.Call() if focus.members and called_name(node)[:1].isupper():
                parts = []
            case ast.Call(args=[chooser, _]) if called_name(node) in _CHOOSING:
                yield from self._result_of(code.at(chooser))
                focus = WHOLE
            case ast.Call() if called_name(node) not in _COPYING:
                yield from self._words_read_whole(code, node)
                focus = WHOLE
            case ast.Lambda():
                parts = []
        for part in parts:
            yield from self._expression(code.at(part), focus)

    def _result_of(self, function: Code) -> Iterator[Assumption]:
        """Of a lambda, or of a function nearby that is given by its name."""
        written: list[ast.AST] = [function.node]
        if isinstance(function.node, ast.Name):
            statements = (each for scope in function.scopes for each in writers_in(scope).get(function.node.id, []))
            written = [getattr(each, "value", each) for each in statements]
        for node in written:
            if isinstance(node, ast.Lambda):
                yield from self._expression(function.at(node.body), WHOLE)
            elif isinstance(node, FunctionNode):
                yield from self._returned(function.at(node), WHOLE)

    def _words_read_whole(self, code: Code, call: ast.Call) -> Iterator[Assumption]:
        """Settings or a command line that are read without naming a field may give any that was made up."""
        match call:
            case (
                ast.Call(func=ast.Attribute(value=whole, attr="model_dump"))
                | ast.Call(func=ast.Name(id="vars"), args=[whole])
            ):
                pass
            case ast.Call(func=ast.Name(id="getattr"), args=[whole, ast.JoinedStr() | ast.BinOp(), *_]):
                pass
            case _:
                return
        live = namespace_of(code.source).get(ast.unparse(getattr(whole, "func", whole)))
        kind = live if isinstance(live, type) else type(live)
        fields = kind.model_fields if any(each.__name__ == "BaseSettings" for each in kind.__mro__) else ()  # type: ignore[attr-defined]
        is_command_line = ast.unparse(whole).removesuffix("()").endswith(("args", "options"))
        yield from (
            each
            for word, each in self._words.items()
            if word in fields or (is_command_line and each.kind == "argument")
        )

    def _failed_at(self, code: Code) -> Iterator[Assumption]:
        for site, assumption in self._unknown.items():
            if site.path == code.source.path and (failed := at_site(site)) and failed.node is code.node:
                yield assumption

    def _name(self, code: Code, name: str, focus: Focus) -> Iterator[Assumption]:
        for scope in code.scopes:
            if assumption := assumptions.names.get((code.source.path, first_line(scope), name)):
                yield assumption
            if self._is_failure and (code.source.path, first_line(scope), name) in assumptions.incomplete:
                yield Assumption("argument", name)
            yield from self._failed_methods(code, scope, name) if self._is_failure else ()
            statements = writers_in(scope).get(name, [])
            if isinstance(scope, ast.Module):
                later = [each for function in rebinders_of(scope)[name] for each in writers_in(function).get(name, [])]
                yield from (
                    [START_UP]
                    if later and assumptions.is_midway and _is_blank(namespace_of(code.source).get(name))
                    else []
                )
                statements = [*statements, *later]
            for statement in statements:
                yield from self._written(code.at(statement), name, focus)
            yield from self._changed_elsewhere(code.at(scope), name, focus) if not self._is_failure else ()
            if isinstance(scope, FunctionNode) and name in parameter_names(scope):
                if argument := self._argument(scope, name):
                    yield from self._expression(argument, focus)
                return
            if any(not is_change(statement) for statement in statements) and not is_global(scope, name):
                return

    def _changed_elsewhere(self, scope: Code, name: str, focus: Focus) -> Iterator[Assumption]:
        """The changes that a value gets under another name: that of a variable, or of a helper's parameter."""
        for statement in map(scope.at, handing_on(scope.node).get(name, [])):
            if (statement.node, key := Focus(name, focus.members)) in self._seen:
                continue
            self._seen.add((statement.node, key))
            changes = list(self._changes_through(statement, name, focus))
            yield from self._conditions(statement, self._around) if changes else ()
            for change, other in changes:
                yield from self._written(change, other, Focus(members=focus.members))

    def _changes_through(self, statement: Code, name: str, focus: Focus) -> Iterator[tuple[Code, str]]:
        match statement.node:
            case ast.Assign(value=ast.Subscript(slice=ast.Constant(value=key))) if focus.key not in (None, key):
                return
            case ast.Assign(targets=[ast.Name(id=alias)]):
                holder, others = statement.at(statement.scope), [alias]
            case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(value=ast.Call() as call)):
                if (function := function_called(statement, call)) is None:
                    return
                assert isinstance(function.node, FunctionNode)
                self._calls.setdefault(function.node, statement.at(call))
                passed = passed_to(function.node, call).items()
                holder, others = function, [key for key, value in passed if getattr(value, "id", None) == name]
            case _:
                return
        for other in others:
            writers = writers_in(holder.node).get(other, [])
            yield from (
                (holder.at(each), other) for each in writers if is_change(each) or isinstance(each, ast.AugAssign)
            )

    def _failed_methods(self, code: Code, scope: ast.AST, name: str) -> Iterator[Assumption]:
        """An object whose `connect()` or `start()` was passed over is in no state to be used."""
        for site, assumption in assumptions.sites.items():
            failed = at_site(site) if site.path == code.source.path else None
            if failed and failed.scope is scope and failed.quoted.startswith(f"{name}."):
                yield assumption

    def _attribute(self, code: Code, node: ast.Attribute, focus: Focus) -> Iterator[Assumption]:
        if node.attr.lower() in self._words:
            yield self._words[node.attr.lower()]
        if is_self(node.value) and code.owner:
            yield from assumptions.blanks.values()  # The object may have been made from any of them.
            statements = members_of(code.owner).get(node.attr, [])
            setters = {code.at(each).scope for each in statements}
            later = (each for each in setters if getattr(each, "name", "__init__") not in ("__init__", "__post_init__"))
            is_awaited = assumptions.is_midway and any(each not in self._around for each in later)
            yield from [START_UP] if is_awaited and _is_blank(_own_attribute(node.attr)) else []
            holders = [code.at(statement) for statement in statements]
        elif (module := module_named(code, node.value)) and module.tree and module.tree.body:
            yield from self._name(Code(module, module.tree.body[0]), node.attr, focus)
            return
        else:
            # The object's class is not known here. Any that has read an assumed variable may be it.
            sources = filter(None, map(source_of, assumptions.files))
            holders = [Code(each, member) for each in sources for member in class_members(each.tree).get(node.attr, [])]
            if getattr(code.source.parents.get(node), "func", None) is node:
                for method in (each for each in holders if isinstance(each.node, FunctionNode)):
                    yield from self._returned(method, WHOLE)
        for holder in holders:
            yield from self._written(holder, node.attr, focus._replace(path=()))

    def _written(self, code: Code, name: str, focus: Focus) -> Iterator[Assumption]:
        statement = code.node
        if (statement, focus) in self._seen:
            return
        self._seen.add((statement, focus))
        match statement:
            case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=key))]) if focus.key:
                if key != focus.key:
                    return
                focus = Focus(None, focus.members)
            case ast.Assign(targets=[ast.Attribute() as target]) | ast.AnnAssign(target=ast.Attribute() as target):
                root, *written = ast.unparse(target).split(".")
                is_plain = root == name and all(map(str.isidentifier, written))
                # Only inside a holder such as `app.state`: an object's own attribute may be a property.
                if is_plain and focus.path[:1] == (*written[:1],) and _differ(written, focus.path):
                    return
                focus = focus._replace(path=focus.path[len(written) :] if is_plain else ())
            case _ if is_change(statement):
                focus = focus._replace(path=())
        yield from self._conditions(code, self._around)
        parts: list[ast.AST] = []
        match statement:
            case ast.ImportFrom():
                yield from self._imported(code, statement, name, focus)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if any(map(is_property, statement.decorator_list)):
                yield from self._returned(code, focus)
            case ast.Expr(value=ast.Call() as call):
                parts = [] if focus.members and called_name(call) in ADDING_ONE else [*call.args, *call.keywords]
                parts += [earlier] if isinstance(earlier := getattr(call.func, "value", None), ast.Call) else []
            case ast.For(iter=value) | ast.AsyncFor(iter=value):
                parts, focus = [value], WHOLE
            case ast.With(items=items) | ast.AsyncWith(items=items):
                parts = [item.context_expr for item in items]
            case _ if isinstance(assigned := getattr(statement, "value", None), ast.expr):
                parts = [assigned]
        if not isinstance(statement, FunctionNode | ast.ClassDef) and not hasattr(statement, "body"):
            failed = (each for site, each in assumptions.sites.items() if code.holds(site))
            yield from failed
        for part in parts:
            yield from self._expression(code.at(part), focus)

    def _imported(self, code: Code, statement: ast.ImportFrom, name: str, focus: Focus) -> Iterator[Assumption]:
        if origin := origin_of_import(code, statement, name):
            yield from self._name(origin[0], origin[1], focus)

    def _returned(self, function: Code, focus: Focus) -> Iterator[Assumption]:
        for statement in statements_in(function.node):
            if isinstance(statement, ast.Return):
                yield from self._written(function.at(statement), "", focus)

    def _conditions(self, code: Code, use: Mapping[ast.AST, ast.AST]) -> Iterator[Assumption]:
        """A condition that also stands around the place of use has decided nothing about the value."""
        for inner, above in code.steps_up():
            if isinstance(above, FunctionNode):
                return
            if any(inner in block and use.get(above) in block for block in _blocks(above)):
                continue
            for test in map(code.at, _tests(above, inner)):
                # A step that was passed over raised nothing, as in a run with its server.
                if not (isinstance(above, ast.Try) and any(map(test.holds, assumptions.sites))):
                    yield from self._expression(test, WHOLE)

    def _argument(self, function: FunctionNode, name: str) -> Code | None:
        call = self._calls.get(function)
        node = getattr(call, "node", None)
        node = node.value if isinstance(node, ast.Await) else node
        if call is None or not isinstance(node, ast.Call):
            return None
        passed = passed_to(function, node)
        if function.args.kwarg and function.args.kwarg.arg == name:
            return call.at(ast.Tuple([value for key, value in passed.items() if key not in parameter_names(function)]))
        return call.at(value) if (value := passed.get(name) or passed.get("**")) else None


def passed_to(function: FunctionNode, call: ast.Call) -> dict[str, ast.expr]:
    positional = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    names = positional[1:] if positional[:1] in (["self"], ["cls"]) else positional
    return dict(zip(names, call.args, strict=False)) | {each.arg or "**": each.value for each in call.keywords}


def _differ(path: Sequence[str], other: Sequence[str]) -> bool:
    return any(one != another for one, another in zip(path, other, strict=False))


def _is_blank(value: object) -> bool:
    return value is None or (type(value) in (list, dict) and not value)


def _own_attribute(name: str) -> object:
    """Of the innermost running method."""
    owners = (frame.f_locals.get("self") for frame in frames.stack() if frames.is_user_frame(frame))
    return inspect.getattr_static(next((each for each in owners if each is not None), None), name, None)


def _word(text: str) -> str:
    """The name of a variable, or of a file."""
    return text.rpartition("/")[2].lower()


def _blocks(statement: ast.AST) -> list[list[ast.AST]]:
    return [
        block for name in ("body", "orelse", "handlers") if isinstance(block := getattr(statement, name, None), list)
    ]


def _entries(mapping: ast.Dict | ast.Call) -> list[tuple[object, ast.expr]]:
    """The key is None for a part that is unpacked, or whose key is computed."""
    if isinstance(mapping, ast.Call):
        return [*((None, each) for each in mapping.args), *((each.arg, each.value) for each in mapping.keywords)]
    keys = (key.value if isinstance(key, ast.Constant) else None for key in mapping.keys)
    return list(zip(keys, mapping.values, strict=True))


def _jumps(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Continue | ast.Break)


def _tests(above: ast.AST, inner: ast.AST) -> list[ast.AST]:
    """What decides whether a part of a compound statement runs."""
    match above:
        case ast.If(test=test) | ast.Match(subject=test):
            return [test]
        case ast.For(iter=subject) | ast.AsyncFor(iter=subject) | ast.While(test=subject):
            branches = (each for each in statements_in(above) if isinstance(each, ast.If))
            return [subject, *(each.test for each in branches if any(map(_jumps, statements_in(each))))]
        case ast.Try(body=body, finalbody=closing) if inner not in closing:
            # What comes after an error in the body, or in its place.
            return list(body[: body.index(inner)] if inner in body else body)
    return []
