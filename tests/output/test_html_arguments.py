from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from stacklint.output.html_arguments import arguments_of

KEYWORDS = st.sampled_from(["properties", "items", "anyOf", "$ref", "enum", "type", "required", "default", "a"])
SCHEMAS = st.recursive(
    st.sampled_from([None, True, 1, "#", "#/properties/a", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
)


class Folder(BaseModel):
    inner: list["Folder"] = []


class Search(BaseModel):
    where: Folder


def test_a_schema_that_holds_itself_is_followed_a_few_steps():
    found = [(each.name, each.type, each.required) for each in arguments_of(Search.model_json_schema())]
    assert found[:2] == [("where", "object", True), ("where.inner", "list of object", False)]
    assert [name for name, *_ in found[2:]] == ["where.inner[].inner"]


@given(st.dictionaries(KEYWORDS, SCHEMAS))
def test_every_argument_is_listed_however_odd_its_schema(properties):
    assert set(properties) <= {each.name for each in arguments_of({"properties": properties})}
