"""Getting a target to build its agents.

- A *site* is a call of `create_agent` or `create_deep_agent` in the user's source. The `goal` is that each has run.
- An *attempt* runs some of the target: its import, what the user has named, then the `customary` places such as a
  factory or the `__main__` block. Last come *call chains*, the functions around a site that has not run (`reach`).
- An *assumption* is a value that we supply in place of a real one: a variable, an argument, or the result of a step
  that failed through our doing (`made_up`, `skipping`).
- A *start* is one process of the job. Whatever needs a fresh import, such as one more variable, starts the job again.

The invariant: a target that works runs exactly as it is written. Otherwise no statement runs twice in one process, no
branch is forced, nothing is assumed unless the kernel confines the process, and what rests on that is marked.

    async def make(tenant):
        tools = await load_tools(tenant)
        return create_agent("openai:gpt-5.1", tools)

The import builds nothing, and `make` needs an argument, so the one call chain is `make(...)` with a made-up `tenant`.
The guard blocks the connection in `load_tools`, and `tools` gets a stand-in. The agent is built; its model counts as
seen, and its tools as made up.
"""
