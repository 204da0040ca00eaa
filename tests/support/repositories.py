"""Git, in the working folder and without the developer's settings."""

import os
import subprocess


def git(*arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.strip()


def commit():
    git("add", "--all")
    git("commit", "--allow-empty", "--message=Change")
    return git("rev-parse", "HEAD")
