"""Whose fault an error is."""

import sqlite3

import botocore.exceptions
import openai
import pytest

from stacklint.worker.runtime import blame


class NoCredentials(Exception):
    """The project's own."""


@pytest.mark.parametrize(
    ("error", "lacks_service"),
    [
        (botocore.exceptions.NoCredentialsError(), True),
        (openai.OpenAIError("The api_key client option must be set"), True),
        (sqlite3.OperationalError("no such table: agents"), True),
        (sqlite3.OperationalError('near "SELEC": syntax error'), False),
        (ValueError("the API key is wrong"), False),
        (NoCredentials("no API key"), False),
    ],
    ids=repr,
)
def test_only_a_library_can_say_that_its_service_is_missing(error, lacks_service):
    assert blame.lacks_service(error) == lacks_service


@pytest.mark.parametrize(
    ("message", "is_early"),
    [
        ("Working outside of application context.", True),
        ("Called get_config outside of a runnable context", True),
        ("no running event loop", True),
        ("dictionary changed size during iteration", False),
    ],
)
def test_code_that_is_called_before_the_application_has_started(message, is_early):
    assert blame.is_before_start(RuntimeError(message)) == is_early
