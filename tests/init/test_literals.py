import ast

import pytest

from stacklint.init.literals import may_copy


@pytest.mark.parametrize(
    ("expression", "is_copied"),
    [
        ('f"postgresql://{user}:Sommer24@{host}/shop"', False),
        ('"amqp://app:" + "Sommer24" + "@" + host', False),
        ('[("X-Api-Key", "Sommer24")]', False),
        ('login("ann", "Sommer24")', False),
        ('"postgresql://app:Sommer24/x@db/shop"', False),
        ('"scott/Sommer24@db"', False),
        ('f"postgresql://{user}:{password}@{host}/Sommer24"', True),
        ('[("season", "Sommer24")]', True),
    ],
)
def test_a_password_is_not_copied_however_it_is_put_together(expression, is_copied):
    tree = ast.parse(expression, mode="eval")
    parents = {inner: above for above in ast.walk(tree) for inner in ast.iter_child_nodes(above)}

    (literal,) = (node for node in parents if isinstance(node, ast.Constant) and "Sommer24" in node.value)

    assert may_copy(literal, parents) is is_copied
