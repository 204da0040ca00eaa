"""The structured output that a request asks for."""

import typing
from collections.abc import Mapping
from typing import Any

from langchain.agents.structured_output import OutputToolBinding, ProviderStrategy, ToolStrategy
from langchain_core.tools import BaseTool

from stacklint.snapshot import Crash, Place
from stacklint.snapshot.request import ResponseFormat
from stacklint.worker.describe.tools.fields import class_definition, mapping_fields
from stacklint.worker.library import releases
from stacklint.worker.library.classes import is_a
from stacklint.worker.spy.tree import concrete


class StructuredOutput:
    """The `response_format` of one `ModelRequest`, and the strategy that LangChain takes for it."""

    def __init__(self, request: Any) -> None:
        self._given = given = request.response_format
        self._automatic = not isinstance(given, ToolStrategy | ProviderStrategy)
        self._schema = given.schema if not self._automatic or is_a(given, "AutoStrategy") else given
        self._native_available = releases.has_native_output(concrete(request.model), request.tools)
        self.is_native = self._native_available if self._automatic else isinstance(given, ProviderStrategy)

    def tools(self) -> list[BaseTool]:
        """The tools that carry the schema. Raises if LangChain cannot make them."""
        if self.is_native:
            return []
        strategy = ToolStrategy(self._schema) if self._automatic else self._given
        return [OutputToolBinding.from_schema_spec(spec).tool for spec in strategy.schema_specs]

    def options(self) -> dict[str, Any]:
        """What it adds to `bind_tools`. Raises if LangChain cannot make that."""
        if not self.is_native:
            return {}
        strategy = ProviderStrategy(self._schema) if self._automatic else self._given
        return dict(strategy.to_model_kwargs())

    def describe(self, place: Place, rejection: Crash | None) -> ResponseFormat:
        variants = typing.get_args(self._schema) or (self._schema,)
        return ResponseFormat(
            place,
            self._automatic,
            self._native_available,
            is_union=len(variants) > 1,
            is_untitled=isinstance(self._schema, Mapping) and "title" not in self._schema,
            is_json_schema=isinstance(self._schema, Mapping),
            definitions={each.__name__: definition for each in variants if (definition := class_definition(each))},
            mapping_fields=tuple(mapping_fields(self._schema, place)),
            rejection=rejection,
        )
