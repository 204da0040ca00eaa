"""Which of the project's literals may be copied into another file. One that may be a secret is not."""

import ast
import itertools
import re

from stacklint.secrets import mask_known_shapes, names_secret, names_secrets, random_runs, unmistakable_keys
from stacklint.syntax.builders import called_name

MIN_PIN_DIGITS = 4

_NAMED_VALUE = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?[^\s"'{]""")
_TAKING_PLAIN_TEXT = re.compile(r"Path|joinpath|open|join|format|\w+Message|\w*(model|llm|prompt|tools?)", re.I)
"""Callees whose first argument is known to be no password."""
_BEFORE_A_HOST = re.compile(r"(?:://\w*:|^\w+/)[^\s@{}]+@")
"""A password in an address, even with a slash in it, or as in `scott/tiger@db`."""
_LOGIN = re.compile(r"://[^\s:/@]*:([^\s@\0]+)@")
_IN_WORDS = re.compile(r"\b(Bearer|Basic) \S+$|PRIVATE KEY|\s-p[^\s-]{4}|(?i:\bpass(word|code|phrase)( is)? \S*\d)")
_SIGNING_IN = re.compile(r"(^|[_-])(login|auth|pin|passcode)$", re.I)
_LOOKUPS = ("get", "getenv", "getattr")


def is_secret_name(name: str) -> bool:
    return names_secret(name) or names_secrets(name) or _SIGNING_IN.search(name) is not None


def looks_secret(text: str) -> bool:
    is_word = not any(map(str.isspace, text))
    return (
        mask_known_shapes(text) != text
        or bool(unmistakable_keys(text) or (is_word and random_runs(text)))
        or any(map(names_secret, _NAMED_VALUE.findall(text)))
        or _IN_WORDS.search(text) is not None
        or _BEFORE_A_HOST.search(text) is not None
    )


def may_copy(literal: ast.Constant, parents: dict[ast.AST, ast.AST]) -> bool:
    """By its shape, and by the names under which the expression around it holds it."""
    value = literal.value
    if type(value) is int:
        return len(str(value)) < MIN_PIN_DIGITS or not _holds_secret(parents.get(literal, literal), literal)
    if not isinstance(value, str | bytes) or not value:
        return True
    if isinstance(value, bytes) or looks_secret(value):
        return False
    inner: ast.AST = literal
    while isinstance(above := parents.get(inner), ast.expr | ast.keyword | ast.Assign | ast.AnnAssign):
        match above:
            case ast.Subscript(slice=key) if key is inner:
                return True
            case ast.Call(args=[key, *_]) if called_name(above) in _LOOKUPS and key is inner:
                return True
        if _holds_secret(above, inner):
            return False
        inner = above
    return True


def is_plain_argument(call: ast.Call, argument: ast.expr) -> bool:
    """Whether an argument that has no name is surely no password, as the second of `login("ann", "hunter2")` may be."""
    name = called_name(call)
    return name in _LOOKUPS or (argument is call.args[0] and _TAKING_PLAIN_TEXT.fullmatch(name) is not None)


def _holds_secret(above: ast.AST, inner: ast.AST) -> bool:
    names: list[object] = []
    match above:
        case ast.keyword(arg=name):
            names = [name]
        case ast.Assign(targets=targets):
            names = [ast.unparse(each) for each in targets]
        case ast.AnnAssign(target=target):
            names = [ast.unparse(target)]
        case ast.Dict(keys=keys, values=values) if inner in values:
            names = [getattr(key, "value", None) for key, value in zip(keys, values, strict=True) if value is inner]
        case ast.Call(args=[ast.Constant(value=key), *_]) if called_name(above) in _LOOKUPS:
            names = [key]
        case ast.Call() if _SIGNING_IN.search(called_name(above)):
            return True
        case ast.List(elts=items) | ast.Tuple(elts=items):  # `["--password", "hunter2"]`
            before = (getattr(first, "value", "") for first, second in itertools.pairwise(items) if second is inner)
            names = [
                each.lstrip("-").replace("-", "_") for each in before if isinstance(each, str) and each.startswith("-")
            ]
            names += [getattr(items[0], "value", None)] if items[1:] == [inner] else []  # A header, as a pair.
            names = [each.replace("-", "_") for each in names if isinstance(each, str)]
        case ast.JoinedStr() | ast.BinOp(op=ast.Add()):  # An address may be put together from pieces.
            address = _LOGIN.search(_joined(above))
            return address is not None and address[1] in _joined(inner)
        case ast.BoolOp(values=values):  # `os.getenv("DB_PASSWORD") or "hunter2"`
            parts = (part for each in values if each is not inner for part in ast.walk(each))
            names = [getattr(part, field, None) for part in parts for field in ("value", "id", "attr")]
    return any(isinstance(name, str) and is_secret_name(name) for name in names)


def _joined(text: ast.AST) -> str:
    """With a null character for each part that is computed."""
    match text:
        case ast.Constant(value=str(value)):
            return value
        case ast.JoinedStr(values=parts):
            return "".join(map(_joined, parts))
        case ast.BinOp(left=left, right=right):
            return _joined(left) + _joined(right)
    return "\0"
