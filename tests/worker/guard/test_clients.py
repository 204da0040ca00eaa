"""Clients that connect from native code get the same refusal as Python's sockets."""

import sys

import pytest
from support.guarded import check, was_contacted

CLIENTS = """
import asyncio, asyncpg, psycopg, psycopg2, psycopg_pool, uvloop
url = "postgresql://me@127.0.0.1:PORT/shop?connect_timeout=2"
async def from_pool():
    async with psycopg_pool.AsyncConnectionPool(url, open=False) as pool, pool.connection():
        pass
attempts = [
    lambda: psycopg2.connect(url),
    lambda: psycopg.connect(url),
    lambda: asyncio.run(psycopg.AsyncConnection.connect(url)),
    lambda: psycopg_pool.ConnectionPool(url, open=True).wait(),
    lambda: asyncio.run(from_pool()),
    lambda: asyncio.run(asyncpg.connect(url)),
    lambda: uvloop.run(asyncpg.connect(url)),
    lambda: uvloop.run(asyncio.open_connection("127.0.0.1", PORT)),
    lambda: uvloop.run(asyncio.create_subprocess_exec("touch", "started")),
]
for number, attempt in enumerate(attempts):
    try:
        attempt()
    except PermissionError as error:
        assert "stacklint blocked" in str(error), number
    else:
        raise AssertionError(number)
agent = BUILD
"""


@pytest.mark.skipif(sys.platform == "win32", reason="there is no uvloop for Windows")
def test_native_clients_are_refused(project, listener):
    target = check(project, CLIENTS.replace("PORT", str(listener.getsockname()[1])))

    assert target["status"] == "partial", target["reason"]
    assert "could not watch" not in str(target)
    assert not was_contacted(listener)


@pytest.mark.parametrize(
    ("files", "missing"),
    [
        ({"psycopg2/__init__.py": "def dial(): ..."}, "psycopg2.connect"),
        ({"chromadb/__init__.py": "", "chromadb/client.py": ""}, "chromadb.api.client.Client.__init__"),
        ({"chromadb/__init__.py": "", "chromadb/api/__init__.py": "", "chromadb/api/client.py": ""}, None),
    ],
    ids=["renamed", "moved", "not imported"],
)
def test_a_name_that_cannot_be_patched_is_a_gap(project, files, missing):
    for name, text in files.items():
        project.write(f"site-packages/{name}", text)

    target = check(project, f"sys.path.insert(0, 'site-packages')\nimport {name.partition('/')[0]}\nagent = BUILD")

    assert target["status"] == ("partial" if missing else "ok")
    assert not missing or f"has no `{missing}`" in target["reason"]
