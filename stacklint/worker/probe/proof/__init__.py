"""Proving what a hook does with every call of a tool, where a played call shows only what it does with one.

The hook's source is evaluated without running it. A value is either *known*, and then the same in every real run, or
`Unknown`. Known are the tool's name, the scenario's values and the constants; anything else is unknown, and so is
whatever the evaluator does not understand. At a test that is unknown, both branches are followed.

The invariant: each way that a real run can take is among those followed. So if none of them gets to the handler, no
real call does.

    def guard(request, handler):
        if request.tool_call["name"] == "refund" and request.runtime.context.role == "guest":
            return refuse(request)
        return handler(request)

For `refund` and a guest the test is known to be true, so the refusal is proved. With `request.state.get("verified")` in
the test, and a tool that writes that key, both branches are followed, and the second gets to the handler.

`values` and `branches` hold the evaluator's state. `objects`, `calls`, `expressions` and `statements` each add a part
of Python to the class before. `reachable`, `constants`, `root_code` and `written_state` tell what a run can change,
`call_inputs` and `inputs` build what a hook is given, and `hooks` asks the questions.
"""
