"""Whether the parameter `mode` of a factory may decide who reaches a tool."""

import textwrap

import pytest

from stacklint.syntax.factories import factories_in
from stacklint.syntax.files import read_source

DECIDING = [
    "layers = [gate] if mode else []",
    "for each in GATES:\n    if mode:\n        continue\n    layers.append(each)",
    "while True:\n    if mode:\n        break\n    layers += [gate]",
    "try:\n    if mode:\n        raise Skip\n    layers.append(gate)\nexcept Skip:\n    pass",
    "for spec in specs:\n    spec['interrupt_on'] = mode",
    "for index, spec in enumerate(specs):\n    spec.update(mode)",
    "spec = next(each for each in specs if each)\nspec['tools'] = mode",
    "same = layers\nsame += mode",
    "guards.install(layers, mode)",
    "install(into=layers, mode=mode)",
    "def add(asks):\n    if asks:\n        layers.append(gate)\nadd(mode)",
    "def drop():\n    nonlocal layers\n    layers = []\nif mode:\n    drop()",
    "_ = install(layers, mode)",
    "same = layers.add_conditional_edges('chat', mode)",
    "gone = layers.pop() if mode else None",
    "specs = [dict(description='Bills.', system_prompt='Bill.', tools=mode)]",
    "layers = [Guard(model=mode)]",
    "prompt = enable(mode, layers)",
    "if mode:\n    from staff import layers",
    "try:\n    require(mode).check()\n    layers = [gate]\nexcept Denied:\n    pass",
    "with suppress(KeyError):\n    found = ROLES[mode]\n    layers = []",
    "match mode:\n    case {'kind': 1, **layers}:\n        pass",
    "match mode:\n    case 1:\n        layers = []",
    "if mode:\n    return [create_deep_agent(M, middleware=each) for each in mode]",
    "os.environ['MODE'] = mode",
    "global GATES\nGATES = mode",
    "configure(mode)",
    "with session_for(mode) as session:\n    layers = current_gates()",
    "from settings import load, gates\nprompt = load(mode)\nlayers = gates()",
    "layers.set('refund', mode)",
    "with acting_as(mode):\n    layers = current_gates()",
    "graph = create_deep_agent(M)\ngraph.interrupt_before_nodes = mode",
    "table = {'all': layers}\nif mode:\n    table['all'].clear()",
    "stacks = []\nstacks.append(layers)\nfor each in stacks:\n    each += mode",
    "table = {}\ntable['all'] = layers\nrelax(table, mode)",
]
HARMLESS = [
    "prompt = render(mode, len(layers))",
    "prompt = load(mode)\ntry:\n    layers = load()\nexcept Skip:\n    pass",
    "os.makedirs(mode)",
    "with open(mode) as file:\n    prompt = file.read()",
    "from texts import load\nfrom guards import gates\nprompt = load(mode)\nlayers = gates()",
    "logger.info('%s for %s', layers, mode)",
    "parts = [describe(layers)]\nparts.append(mode)",
    "if not mode:\n    raise ValueError",
    "memory = [mode]",
    "layers = [SummarizationMiddleware(mode)]",
    "specs = [{'description': 'Bills.', 'system_prompt': mode, 'model': mode}]",
    "specs = [SubAgent(description='Bills.', system_prompt='Bill.', model=mode)]",
]


@pytest.mark.parametrize("body", DECIDING + HARMLESS)
def test_a_function_is_a_factory_only_if_a_parameter_may_decide(tmp_path, body):
    file = tmp_path / "agent.py"
    file.write_text(
        "from deepagents import create_deep_agent\n"
        f"def build(mode):\n    layers, specs = [], list(SPECS)\n{textwrap.indent(body, '    ')}\n"
        "    return create_deep_agent(M, system_prompt=prompt, memory=memory, middleware=layers, subagents=specs)\n"
    )

    assert factories_in(read_source(str(file))) == ({"build"} if body in DECIDING else set())


@pytest.mark.parametrize(
    ("step", "is_factory"),
    [("GATES[mode] = False", True), ("load(mode)", True), ("tenant.set(mode)", True), ("HISTORY.append(mode)", False)],
)
def test_a_caller_is_a_factory_if_it_changes_what_the_builder_reads(tmp_path, step, is_factory):
    file = tmp_path / "agent.py"
    file.write_text(
        "from deepagents import create_deep_agent\n"
        "def load(name):\n    GATES.update(read(name))\n"
        "def build():\n    return create_deep_agent(M, interrupt_on=GATES[tenant.get()])\n"
        f"def handle(mode):\n    {step}\n    return build()\n"
    )

    assert factories_in(read_source(str(file))) == ({"handle"} if is_factory else set())
