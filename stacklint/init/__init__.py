"""`stacklint init`: from what a plain run saw to settings and a driver with which it sees the real agents.

- The *driver* is `stacklint_agents.py`. Each of its functions is rendered from a `recipe`.
- A *factory* is the project's function that a recipe calls, with `arguments` that are copied from the project.
- A *blank* is a `...` in the place of a value that was not found. The worker makes it up until it is filled.
- A *stand-in* replaces a call of a service.

The invariant: what decides the agent is the project's own code or a blank, and never a guess that would count as real.

    def handle(request):
        return build(model=MODEL, tools=tools_for(request.user))

The driver imports `MODEL` and `tools_for`, leaves `user = ...`, and calls `build(model=MODEL, tools=tools_for(user))`.
"""
