"""The places where programs usually build an agent that their import does not. At most a `config` is guessed."""

import ast
import functools
import inspect
import itertools
import threading
from collections.abc import Iterator
from typing import Any

from stacklint.snapshot import Source
from stacklint.syntax.builders import building_definitions
from stacklint.worker import spy
from stacklint.worker.load import importing
from stacklint.worker.load.attempt import Attempt
from stacklint.worker.load.factories import call_factory, missing_arguments, note_call, settle, takes_guessed_config
from stacklint.worker.load.frameworks import lifespan_of
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.runtime.state import current

THREAD_WAIT_SECONDS = 5


def customary_attempts(wait: importing.Wait, source: Source, served: list[Attempt]) -> Iterator[Attempt]:
    """Group by group, until one has built an agent."""
    if name := current.job.script:  # Nothing shows that it builds an agent, so it runs only where it can do no harm.
        if not spy.has_agent() and may_make_up():
            yield Attempt("customary", f"`{name}()`", lambda: settle(goal.namespace[name](), wait))
        return
    groups = itertools.chain(
        _threads(), [served], _factories(wait, source), _lifespans(wait), _main_block(wait, source)
    )
    for attempts in groups:
        if spy.has_agent():
            return
        yield from attempts


def _threads() -> Iterator[list[Attempt]]:
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.main_thread() and thread is not threading.current_thread():
            yield [Attempt("thread", "import", functools.partial(thread.join, THREAD_WAIT_SECONDS))]


def _factories(wait: importing.Wait, source: Source) -> Iterator[list[Attempt]]:
    """Factories that build an agent themselves come first, since their callers tend to run it too."""
    for definitions in building_definitions(source, goal.imported_factories()):
        assumptions.is_midway |= not spy.has_agent()
        attempts = []
        for definition in definitions:
            factory = goal.namespace.get(definition.name)
            if not (inspect.isroutine(factory) or inspect.isclass(factory)):
                continue
            if missing_arguments(factory) and not _alternative_constructors(definition):
                continue
            if takes_guessed_config(factory) and not may_make_up():
                continue
            if isinstance(definition, ast.ClassDef):
                run = functools.partial(_use_class, wait, source, definition)
            else:
                run = functools.partial(call_factory, factory, wait)
            attempts.append(Attempt("customary", f"`{definition.name}()`", run))
        yield attempts


def _use_class(wait: importing.Wait, source: Source, definition: ast.ClassDef) -> None:
    cls = goal.namespace[definition.name]
    instance = cls if missing_arguments(cls) else call_factory(cls, wait)
    for methods in building_definitions(source, goal.imported_factories(), within=definition):
        for method in methods:
            if spy.has_agent():
                return
            # Reading a property may be what builds the agent.
            bound = getattr(instance, method.name)
            if (
                callable(bound)
                and not spy.has_agent()
                and not missing_arguments(bound)
                and (not takes_guessed_config(bound) or may_make_up())
            ):
                call_factory(bound, wait)


def _alternative_constructors(definition: ast.stmt) -> bool:
    """Whether it is a class with methods that can be called without an instance."""
    members = definition.body if isinstance(definition, ast.ClassDef) else []
    decorators = {ast.unparse(each) for member in members for each in getattr(member, "decorator_list", ())}
    return not decorators.isdisjoint({"classmethod", "staticmethod"})


def _lifespans(wait: importing.Wait) -> Iterator[list[Attempt]]:
    def start(app: Any) -> None:
        note_call(lifespan_of(app))
        settle(lifespan_of(app)(app), wait)

    for name, app in list(goal.namespace.items()):
        if lifespan_of(app):
            yield [Attempt("customary", f"the lifespan of `{name}`", functools.partial(start, app))]


def _main_block(wait: importing.Wait, source: Source) -> Iterator[list[Attempt]]:
    for statement in source.tree.body if source.tree else ():
        if importing.is_main_block(statement):
            run = functools.partial(importing.run_main_block, source, statement, goal.namespace, wait)
            yield [Attempt("customary", "the `__main__` block", run)]
