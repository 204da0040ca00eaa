"""Gemini 2.5 gets each tool as a Python function, and Gemini 3 as a compact declaration. Vertex bills less."""

import re
from collections.abc import Iterator

from stacklint.snapshot import SentTool
from stacklint.tokens.counter import NO_BILL, CacheRules, Schema, Shape, TokenCounter
from stacklint.tokens.schemas import Node, schema_tree
from stacklint.tokens.vocabularies import o200k

QUOTE = "\0"
"""Stands for the special token that opens and closes a string in a declaration."""
_OWN_TOKENS = re.compile(rf"(\n+|[\d_{QUOTE}]|(?<=\w)'(?=\w))")
"""What Gemini's tokenizer never joins to its neighbours, as o200k does."""
_PYTHON_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


class GeminiCounter(TokenCounter):
    method = "gemini"

    def __init__(self, model: str) -> None:
        is_old = re.search(r"gemini-[12]\b", model)
        self._render = _python if is_old else _declaration
        self.cache = CacheRules(shortest=2_048 if is_old else 4_096)
        self.accuracy = (
            "rough: Gemini before 2.5 billed tools another way, so this is the count for 2.5"
            if re.search(r"gemini-(1|2\.0)", model)
            else "Gemini's rendering, a stand-in tokenizer; within 5% of 9 in 10 recorded bills"
        )

    def text(self, text: str) -> int:
        return o200k(*_OWN_TOKENS.split(text))

    def tool(self, tool: SentTool) -> int:
        return self.text(self._render(tool))

    def overhead(self, shape: Shape) -> int:
        return shape.messages + shape.has_system

    def response_schema(self, schema: Schema) -> int:
        """The schema steers the decoding, and is not part of the prompt."""
        return 0


class VertexCounter(GeminiCounter):
    """Vertex bills a tool's texts and nothing around them, as the local tokenizer of google-genai counts."""

    method = "vertex"

    def __init__(self, model: str) -> None:
        super().__init__(model)
        record = "within 10% of the 4 recorded bills" if "gemini-2.5" in model else NO_BILL
        self.accuracy = f"the texts that Google's SDK counts, a stand-in tokenizer; {record}"

    def tool(self, tool: SentTool) -> int:
        return sum(map(self.text, (tool.name, tool.description, *_texts(schema_tree(tool.parameters)))))

    def overhead(self, shape: Shape) -> int:
        return 0

    def response_schema(self, schema: Schema) -> int:
        return sum(map(self.text, _texts(schema_tree(schema))))


def _texts(node: Node) -> Iterator[str]:
    yield from (str(node.keywords.get("format") or ""), node.description, *map(str, node.values))
    yield from (*node.required, *node.properties)
    for inner in filter(None, (node.items, *node.properties.values(), *node.variants)):
        yield from _texts(inner)


def _python(tool: SentTool) -> str:
    root, classes = schema_tree(tool.parameters), list[str]()
    parameters = "".join(f"    {field},\n" for field in _fields(root, _camel_case(tool.name), classes))
    return f"{''.join(classes)}def {tool.name}(\n{parameters}) -> dict:\n{_docstring(tool.description, 'Args', root)}"


def _fields(node: Node, owner: str, classes: list[str]) -> list[str]:
    required, fields = set(node.required), []
    for name, inner in node.properties.items():
        annotation = _annotation(inner, owner + _camel_case(name), classes)
        fields.append(f"{name}: {annotation}" if name in required else f"{name}: {annotation} | None = None")
    return fields


def _annotation(node: Node, name: str, classes: list[str]) -> str:
    """An object becomes a dataclass called `name`, which is added to `classes`."""
    if node.values:
        return f"Literal{node.values!r}"
    if node.variants:
        return " | ".join(_annotation(variant, name, classes) for variant in node.variants)
    if node.items:
        return f"list[{_annotation(node.items, name, classes)}]"
    if not node.properties:
        return " | ".join(_PYTHON_TYPES.get(kind, "dict") for kind in node.types) or "Any"
    body = "".join(f"  {field}\n" for field in _fields(node, name, classes))
    docstring = _docstring(node.description, "Attributes", node)
    classes.append(f"@dataclasses.dataclass(kw_only=True)\nclass {name}:\n{docstring}{body}\n\n")
    return name


def _docstring(summary: str, section: str, node: Node) -> str:
    entries = "".join(f"    {name}: {inner.description}\n" for name, inner in node.properties.items())
    return f'  """{summary}\n\n  {section}:\n{entries}  """\n'


def _camel_case(name: str) -> str:
    return name.title().replace("_", "")


def _declaration(tool: SentTool) -> str:
    members = {"description": _quoted(tool.description), "parameters": _declared(schema_tree(tool.parameters))}
    return f"declaration:{tool.name}{_braced(members)}"


def _declared(node: Node) -> str:
    return _braced(
        {
            "anyOf": _bracketed([_declared(variant) for variant in node.variants]),
            "description": _quoted(node.description),
            "enum": _bracketed([_quoted(str(value)) for value in node.values]),
            "items": _declared(node.items) if node.items else "",
            "properties": _braced({name: _declared(inner) or "{}" for name, inner in node.properties.items()}),
            "required": _bracketed([_quoted(name) for name in node.required]),
            "type": _quoted("|".join(node.types)),
        }
    )


def _quoted(text: str) -> str:
    return text and f"{QUOTE}{text}{QUOTE}"


def _bracketed(items: list[str]) -> str:
    return f"[{','.join(items)}]" if items else ""


def _braced(members: dict[str, str]) -> str:
    filled = ",".join(f"{key}:{value}" for key, value in members.items() if value)
    return filled and f"{{{filled}}}"
