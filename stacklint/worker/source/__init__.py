"""Reading the source behind live things: a frame, a function, a name. `stacklint.syntax` reads source alone."""
