"""Evaluating an expression."""

import ast
import builtins
import functools
import operator
import sys
from collections.abc import Callable
from dataclasses import replace
from types import FunctionType, GeneratorType
from typing import Any

from stacklint.snapshot import Site
from stacklint.wording import shortened
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.dependence import Dependence
from stacklint.worker.probe.proof.calls import CallEvaluator
from stacklint.worker.probe.proof.objects import MADE_UP
from stacklint.worker.probe.proof.values import (
    ABSENT,
    Bound,
    Closure,
    Entries,
    Frame,
    Items,
    NotKnown,
    NotUnderstood,
    Pending,
    Unknown,
    is_simple,
)
from stacklint.worker.source.code import Code, source_of
from stacklint.worker.source.flow import names_in
from stacklint.worker.source.functions import closure_of

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.BitOr: operator.or_, ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor, ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.Pow: operator.pow,
    ast.MatMult: operator.matmul, ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}  # fmt: skip
_KINDS: dict[type, type] = {
    ast.List: list, ast.Tuple: tuple, ast.Set: set, ast.ListComp: list, ast.SetComp: set,
    ast.GeneratorExp: GeneratorType,
}  # fmt: skip
_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class ExpressionEvaluator(CallEvaluator):
    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def loop(self, iterable: Any, body: Callable[[Any], object]) -> None:
        raise NotImplementedError

    def value(self, node: ast.expr) -> Any:
        self.step()
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self._unless_made_up(node, self._variable(name))
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super"), args=[]), attr=name):
                return self._inherited(name)
            case ast.Attribute(value=holder, attr=name):
                return self._unless_made_up(node, self.attribute(self.value(holder), self.mangled(name)))
            case ast.Subscript(value=holder, slice=key):
                return self.item(self.value(holder), self.value(key))
            case ast.Slice():
                return self.compute(slice, *(each and self.value(each) for each in (node.lower, node.upper, node.step)))
            case ast.Call():
                return self._call(node)
            case ast.Await(value=inner):
                return self.awaited(self.value(inner))
            case ast.BoolOp(op=kind, values=operands):
                return self._first_deciding(operands, stops_at=isinstance(kind, ast.Or))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self.negated(self.value(operand))
            case ast.UnaryOp(op=kind, operand=operand):
                return self.compute(OPERATORS[type(kind)], self.value(operand))
            case ast.BinOp(left=left, op=kind, right=right):
                return self.combined(kind, self.value(left), self.value(right))
            case ast.Compare(left=left):
                return self._compared(self.value(left), list(zip(node.ops, node.comparators, strict=True)))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self.branch(test, lambda: self.value(body), lambda: self.value(otherwise))
            case ast.NamedExpr(target=target, value=inner) if target.id in self.scope.own_names:
                self.assign(target, value := self.value(inner))
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return self.collection(_KINDS[type(node)], self._items(items))
            case ast.Dict(keys=keys, values=values):
                return self.new(
                    self._entries(
                        [(key and self.value(key), key, each) for key, each in zip(keys, values, strict=True)]
                    )
                )
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.JoinedStr(values=parts):
                return self._text(parts)
            case ast.Lambda():
                return self.closure(node)
        raise NotUnderstood(f"`{shortened(ast.unparse(node), 40)}`, which is not followed")

    def note_site(self, node: ast.expr | ast.stmt) -> None:
        path = self.scope.function.__code__.co_filename
        if source_of(path):
            self.site = Site(path, node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)

    def branch(self, test: ast.expr, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
        value = self.value(test)
        self.note_site(test)
        return self.decide(value, if_true, if_false)

    def decide(self, value: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
        if (truth := self.truth(value)) is None:
            return self.either(self.why(value), if_true, if_false)
        return if_true() if truth else if_false()

    def negated(self, value: Any) -> Any:
        return Unknown(self.why(value)) if (truth := self.truth(value)) is None else not truth

    def awaited(self, value: Any) -> Any:
        if isinstance(value, Unknown) and value.options:
            return self.for_each_option(value, self.awaited)
        return value.run() if isinstance(value, Pending) else value

    def closure(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Closure:
        positional = [*node.args.posonlyargs, *node.args.args]
        written = [
            *zip(positional[::-1], node.args.defaults[::-1], strict=False),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        return Closure(node, self.scope, {each.arg: self.value(default) for each, default in written if default})

    def combined(self, kind: ast.operator, left: Any, right: Any) -> Any:
        first, second = self.content(left), self.content(right)
        if (
            isinstance(kind, ast.BitOr)
            and isinstance(first, Entries)
            and isinstance(second, Entries)
            and first.kind is second.kind is dict
        ):
            return self.new(self._merged(first, second))
        if (
            isinstance(kind, ast.Add)
            and isinstance(first, Items)
            and isinstance(second, Items)
            and first.kind is second.kind is list
        ):
            return self.new(self._joined(first, second))
        if isinstance(kind, ast.BitOr) and isinstance(left, type) and isinstance(right, type):
            return self.new(Items(tuple, (left, right)))
        are_items = isinstance(first, Items) and isinstance(second, Items) and not (first.is_whole and second.is_whole)
        if are_items and isinstance(kind, ast.BitAnd | ast.Sub):
            is_shared = isinstance(kind, ast.BitAnd)
            kept = (item for item in first.certain if is_simple(item) and self.contains(right, item) is is_shared)
            return self.new(Items(first.kind, tuple(kept), Unknown(self.why(left, right))))
        result = self.compute(OPERATORS[type(kind)], left, right)
        for operand in (left, right) if isinstance(result, Unknown) and not isinstance(left, str) else ():
            self.escape(operand, result.why)
        return result

    def mangled(self, name: str) -> str:
        owner = self.scope.function.__qualname__.split(".")[-2:][0].lstrip("_")
        return f"_{owner}{name}" if name.startswith("__") and not name.endswith("__") else name

    def _variable(self, name: str) -> Any:
        scope: Frame | None = self.scope
        while scope:
            if name in scope.own_names:
                return self.present(scope.variables.get(name, ABSENT), ABSENT, UnboundLocalError)
            scope = scope.outer
        function: FunctionType = self.scope.function
        namespace = closure_of(function) if name in function.__code__.co_freevars else function.__globals__
        if name not in namespace and hasattr(builtins, name):
            return getattr(builtins, name)
        if self.changes.may_rebind(name, sys.modules.get(function.__module__) or function) or name not in namespace:
            return Unknown(self.changes.doubt_about(f"`{name}`"))
        return self.constant(namespace[name], name)

    def _unless_made_up(self, node: ast.Name | ast.Attribute, value: Any) -> Any:
        """A constant may have been computed from a made-up value, without showing it."""
        is_local = isinstance(node, ast.Name) and node.id in self.scope.own_names
        is_data = is_simple(value) or isinstance(self.content(value), Items | Entries)
        source = (
            source_of(self.scope.function.__code__.co_filename)
            if assumptions.made and is_data and not is_local
            else None
        )
        return (
            Unknown(MADE_UP)
            if source and node in source.parents and Dependence((), {}).of(Code(source, node))
            else value
        )

    def _inherited(self, name: str) -> Any:
        function: FunctionType = self.scope.function
        holder, owner = (
            self.scope.variables.get(function.__code__.co_varnames[0]),
            closure_of(function).get("__class__"),
        )
        lineage = (self.kind_of(holder) or object).__mro__
        later = lineage[lineage.index(owner) + 1 :] if owner in lineage else ()
        found = next((vars(base)[name] for base in later if name in vars(base)), None)
        return Bound(found, holder) if isinstance(found, FunctionType) else Unknown(f"`super().{name}`")

    def _call(self, node: ast.Call) -> Any:
        function, arguments = self.value(node.func), self._items(node.args)
        named = self._entries([(each.arg, each.arg, each.value) for each in node.keywords])
        self.note_site(node)
        if (
            arguments.is_whole
            and not named.rest
            and not any(isinstance(each, Unknown) and ABSENT in each.options for each in named.known.values())
        ):
            return self.call(function, list(arguments.certain), named.known)
        if isinstance(function, Closure | FunctionType | Bound) and self.follows(function):
            raise NotUnderstood("a call whose arguments are unpacked")
        return self.call_unseen(function, [*arguments.certain, arguments.others, *named.known.values()])

    def follows(self, function: Any) -> bool:
        return isinstance(function, Closure) or self._is_followed(getattr(function, "function", function))

    def _first_deciding(self, operands: list[ast.expr], *, stops_at: bool) -> Any:
        value = self.value(operands[0])
        if len(operands) == 1:
            return value
        if (truth := self.truth(value)) is not None:
            return value if truth == stops_at else self._first_deciding(operands[1:], stops_at=stops_at)
        # Where it decides, it is known to be true, or to be false.
        why = self.why(value)
        options = value.options if isinstance(value, Unknown) else (value,)
        kept = tuple(each for each in options if each is not ABSENT and self.truth(each) in (stops_at, None))
        decided = Unknown(why, kept, is_true=stops_at, is_false=not stops_at)
        return self.either(why, lambda: decided, lambda: self._first_deciding(operands[1:], stops_at=stops_at))

    def _compared(self, left: Any, rest: list[tuple[ast.cmpop, ast.expr]]) -> Any:
        kind, right = rest[0][0], self.value(rest[0][1])
        result = self.comparison(kind, left, right)
        return self.decide(result, lambda: self._compared(right, rest[1:]), lambda: False) if rest[1:] else result

    def comparison(self, kind: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(kind, ast.Is | ast.IsNot):
            result = self.is_identical(left, right)
        elif isinstance(left, Unknown) and left.options:
            return self.for_each_option(left, lambda option: self.comparison(kind, option, right))
        elif isinstance(kind, ast.In | ast.NotIn):
            result = self.contains(right, left)
        elif isinstance(kind, ast.Eq | ast.NotEq) and isinstance(left, Unknown) and left is right and left.is_single:
            return isinstance(kind, ast.Eq)
        elif isinstance(kind, ast.Eq | ast.NotEq) and (isinstance(left, Unknown) or isinstance(right, Unknown)):
            return Unknown(self.why(left, right))  # It cannot fail.
        else:
            return self.compute(OPERATORS[type(kind)], left, right)
        return self.negated(result) if isinstance(kind, ast.IsNot | ast.NotIn) else result

    def items_of(self, iterable: Any) -> Items:
        """What a loop over it gets."""
        content = self.content(iterable)
        if isinstance(content, Items):
            self.consume(iterable)
            return content
        if isinstance(content, Entries) and content.kind is dict and not content.rest:
            content = self.content(self.call(Bound("keys", iterable), [], {}))
        elif not isinstance(content, Unknown):
            content = self.content(self.compute(list, iterable))
        if isinstance(content, Items):
            return content
        self.escape(iterable, why := self.unknown(iterable).why)
        return Items(list, (), Unknown(why))

    def _items(self, nodes: list[ast.expr]) -> Items:
        items = Items(list)
        for node in nodes:
            more = (
                self.items_of(self.value(node.value))
                if isinstance(node, ast.Starred)
                else Items(list, (self.value(node),))
            )
            items = self._joined(items, more)
        return items

    def _joined(self, first: Items, second: Items) -> Items:
        others = [each.others for each in (first, second) if not each.is_whole]
        rest = self.one_of(others, self.why(*others)) if others else ABSENT
        keeps_end = bool(second.certain) and (second.is_whole or second.keeps_end)
        keeps_start, is_from_set = first.is_whole and bool(first.certain), first.is_shuffled or second.is_shuffled
        return Items(list, (*first.certain, *second.certain), rest, keeps_start, keeps_end, is_from_set)

    def _entries(self, pairs: list[tuple[Any, object, ast.expr]]) -> Entries:
        """Each triple is a key, whether one is written, and the value. Without a key, the value is unpacked."""
        entries = Entries(dict)
        for key, is_written, node in pairs:
            value = self.value(node)
            entries = self._merged(entries, self._entry(key, value) if is_written else self._unpacked(value))
        return entries

    def _entry(self, key: Any, value: Any) -> Entries:
        try:
            return Entries(dict, {self.plain(key): value})
        except (NotKnown, TypeError):
            self.escape(value, self.why(key))
            return Entries(dict, {}, Unknown(self.why(key)))

    def _unpacked(self, value: Any) -> Entries:
        if isinstance(content := self.content(value), Entries) and content.kind is dict:
            return content
        self.escape(value, why := self.unknown(value).why)
        return Entries(dict, {}, Unknown(why))

    def _merged(self, first: Entries, second: Entries) -> Entries:
        known = {
            key: self.one_of([each, second.rest], second.rest.why) if second.rest else each
            for key, each in first.known.items()
        }
        for key, each in second.known.items():
            is_unsure = isinstance(each, Unknown) and any(option is ABSENT for option in each.options)
            known[key] = self.one_of([each, known.get(key, first.rest or ABSENT)], each.why) if is_unsure else each
        return Entries(dict, known, second.rest or first.rest)

    def _comprehension(self, node: _Comprehension) -> Any:
        result, iterable = self.new(Items(list)), self.value(node.generators[0].iter)
        source = self.content(iterable)

        def collect(generators: list[ast.comprehension], over: Any) -> None:
            def one(item: Any, tests: list[ast.expr]) -> None:
                if tests:
                    self.branch(tests[0], lambda: one(item, tests[1:]), lambda: None)
                elif generators[1:]:
                    collect(generators[1:], self.value(generators[1].iter))
                else:
                    made = (
                        self.new(Items(tuple, (self.value(node.key), self.value(node.value))))
                        if isinstance(node, ast.DictComp)
                        else self.value(node.elt)
                    )
                    self.call(Bound("append", result), [made], {})

            def bound(item: Any) -> None:
                self.assign(generators[0].target, item)
                one(item, generators[0].ifs)

            self.loop(over, bound)

        targets = {each.id for part in node.generators for each in ast.walk(part.target) if isinstance(each, ast.Name)}
        outer, had_asked = self.scope, self.has_asked
        shadowed = {name: outer.variables[name] for name in targets & outer.variables.keys()}
        own_names, outer.own_names = outer.own_names, outer.own_names | targets
        try:
            is_lazy = isinstance(node, ast.GeneratorExp)
            start = self.here()
            ends = self.to_its_end(functools.partial(collect, node.generators, iterable))
            if is_lazy and (
                not ends
                or ends[0].has_asked != had_asked
                or any(
                    start.heap.get(ref) is not each
                    for ref, each in ends[0].heap.items()
                    if ref in start.heap and ref is not iterable
                )
            ):
                raise NotUnderstood("a generator that pauses, raises or changes something")
            self.meet(ends)
        finally:
            outer.own_names = own_names
            outer.variables = {name: each for name, each in outer.variables.items() if name not in targets} | shadowed
        items = self.content(result)
        if not isinstance(items, Items):
            return Unknown(self.why(result))
        if isinstance(node, ast.DictComp):
            return self._mapping_of(items)
        is_first_kept = (
            isinstance(source, Items) and source.keeps_start and len(source.certain) == 1 and len(node.generators) == 1
        )
        is_from_set = isinstance(source, Items) and source.is_shuffled
        items = replace(items, keeps_start=is_first_kept and len(items.certain) == 1, is_from_set=is_from_set)
        made = self.collection(_KINDS[type(node)], items)
        if is_lazy:
            self.is_as_made[made] = self._test_of_no_change(names_in([node]) - targets)
        return made

    def _test_of_no_change(self, names: set[str]) -> Callable[[], bool]:
        scope, then, older = self.scope, self.here(), set(self.first_contents)
        return lambda: (
            all(scope.variables.get(name) is then.variables.get(name) for name in names)
            and all(
                each is then.heap.get(ref) or self.first_contents[ref].kind is GeneratorType
                for ref, each in self.heap.items()
                if ref in older
            )
        )

    def _mapping_of(self, pairs: Items) -> Any:
        entries = Entries(dict)
        for pair in pairs.certain:
            entries = self._merged(entries, self._entry(self.item(pair, 0), self.item(pair, 1)))
        if not pairs.is_whole:
            self.escape(pairs.others, why := self.why(pairs.others))
            entries = self._merged(entries, Entries(dict, {}, Unknown(why)))
        return self.new(entries)

    def _text(self, parts: list[ast.expr]) -> Any:
        texts = [self._formatted(part) if isinstance(part, ast.FormattedValue) else self.value(part) for part in parts]
        if all(isinstance(text, str) for text in texts):
            return "".join(texts)
        return Unknown(self.why(*texts), is_true=any(isinstance(text, str) and text for text in texts), kind=str)

    def _formatted(self, part: ast.FormattedValue) -> Any:
        value, form = self.value(part.value), self.value(part.format_spec) if part.format_spec else ""
        convert = {ord("s"): str, ord("r"): repr, ord("a"): ascii}.get(part.conversion, lambda each: each)
        if not is_simple(value) and form == "":
            try:
                return str(convert(self.plain(value)))
            except (NotKnown, TypeError):
                return Unknown(self.why(value))  # Any value can be shown.
        return self.compute(lambda each, spec: format(convert(each), spec), value, form)
