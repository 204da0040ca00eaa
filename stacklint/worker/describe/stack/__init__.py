"""An agent's model, middleware, gates and subagents."""
