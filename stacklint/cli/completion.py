import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and rule names.

    \b
    bash, zsh:  eval "$(stacklint completion bash)"
    fish:       stacklint completion fish | source
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "stacklint", "_STACKLINT_COMPLETE", f"{shell}_source")


def rule_names(_context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """The built-in rules only: pressing Tab must not run a project's code. Options take families and lists too."""
    from stacklint.lint.rulebook.catalogue import built_in_entries

    rules = list(built_in_entries())
    names = {rule.name for rule in rules} | {rule.family for rule in rules if isinstance(parameter, click.Option)}
    done, comma, last = typed.rpartition(",")
    return [f"{done}{comma}{name}" for name in sorted(names) if name.startswith(last)]
