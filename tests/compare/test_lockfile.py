"""`version-1.lock` uses every field of that version. It is never to be edited: users have such files."""

from pathlib import Path

from stacklint.compare.comparison import compare
from stacklint.compare.lockfile import LockedGate, LockedPermission, encode_lock, read_lock

VERSION_1 = Path(__file__).parent / "version-1.lock"


def test_version_1_still_opens():
    targets = read_lock(VERSION_1)
    shop, courier = targets["agents/shop.py"].agents
    assert shop.system_prompt == "Today is <date>.\n请简短回答。\n\nEvery call is logged."
    assert shop.gates == (LockedGate("refund", ("approve", "reject"), conditional=True),)
    assert shop.permissions == (LockedPermission("deny", "write", "/ledger/**"),)
    assert (courier.route, courier.seen) == (("shop", "courier"), "name")
    assert targets["jobs.py:nightly"].partial
    assert compare(targets, targets).changes == ()


def test_the_same_targets_are_written_as_the_same_bytes_in_any_order():
    backwards = dict(reversed(read_lock(VERSION_1).items()))
    assert encode_lock(backwards) == VERSION_1.read_text(encoding="utf-8").encode()
