"""Plays scripted conversations through a rebuilt copy of an agent. No model is called, and no tool of the user's runs.

- A *script* is plain data: what the user says, and which calls the model makes. `scripts` has those of `--rehearse`.
- A *play* is one run of a script, in a fork of its own. Its *scene* is the record: each step, and any fault.
- A play has a *mode*: the style of its made-up values, and whether all takes its simplest shape.

The invariant: a fault is reported only if it does not rest on something that was made up. Trouble is played again in
other modes, and where it goes away, or the hook's decision reads a made-up value, the scene counts as not played.

    @before_model
    def trim(state, runtime):
        return {"messages": [RemoveMessage(id=each.id) for each in state["messages"][:-4]]}

In the script `long`, the cut comes to fall between a call and its result. The provider's class builds that request, it
breaks the provider's rule on pairing, and `trim` made the last edit to that call, so the fault is `trim`'s.

`player` plays and replays, `conversation` runs the turns, and `play` holds the state. `observing` puts a `HookCall`
around each hook. `models` and `tools` stand in for the two edges, through `patches`.
`production` plays further scripts where `layer_code` gives a reason, holds them to `expectations`, and confirms
each lapse with `controls`.
"""
