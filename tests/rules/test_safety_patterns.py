"""The comparison of permission patterns, held against the library's matcher over every short path."""

import itertools

import pytest
from deepagents import FilesystemPermission
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from deepagents.middleware.filesystem import _check_fs_permission
from hypothesis import example, given
from hypothesis import strategies as st

from stacklint.derived.permissions import dotfiles, misses, shadows
from stacklint.snapshot import Place
from stacklint.snapshot.safety import Safety, Vocabulary
from stacklint.worker.describe.backends import mounts
from stacklint.worker.describe.permissions.patterns import try_patterns
from stacklint.worker.describe.permissions.policy import PermissionList, examples, known_modes

NAMES = ("a", "b", "ab", "a.md", "c.txt", ".a")
PATHS = ["/" + "/".join(names) for depth in (1, 2, 3) for names in itertools.product(NAMES, repeat=depth)]
SEGMENTS = st.sampled_from(["a", "b", "*", "**", "*.md", "a*", "?", "[ab]", "[!a]", "{a,b}", ".*"])
PATTERNS = st.lists(SEGMENTS, min_size=1, max_size=3).map(lambda segments: "/" + "/".join(segments))


def rule(pattern, mode):
    return FilesystemPermission(["read"], [pattern], mode)


def tried(*rules, backend=None):
    trials = try_patterns(PermissionList(rules, Place("call", ())), mounts.Mounts(backend))
    return Safety(trials=tuple(trials), vocabulary=Vocabulary(modes=known_modes()))


def denied(*rules):
    return [path for path in PATHS if _check_fs_permission(list(rules), "read", path) == "deny"]


@given(PATTERNS)
def test_every_pattern_has_an_example(pattern):
    assert examples(pattern)


@given(PATTERNS, PATTERNS)
@example("/*", "/**")
@example("/*/*", "/a/**")
@example("/a/?", "/a/*")
@example("/[ab]", "/?")
@example("/**", "/a/.*")
def test_a_rule_is_shadowed_only_if_it_decides_no_path(early, late):
    rules = rule(early, "allow"), rule(late, "deny")

    assert not (list(shadows(tried(*rules))) and denied(*rules))


@given(PATTERNS)
def test_a_pattern_shadows_itself(pattern):
    assert list(shadows(tried(rule(pattern, "allow"), rule(pattern, "deny"))))


def test_an_earlier_rule_of_the_same_mode_is_no_shadow():
    assert not list(shadows(tried(rule("/a/**", "deny"), rule("/**", "allow"), rule("/a/b", "deny"))))


@pytest.mark.parametrize(
    ("written", "corrected"),
    [
        ("/a/", "/a/**"),
        ("/", "/**"),
        ("/a/**/", "/a/**"),
        ("/*/a/", "/*/a/**"),
        ("{root}", "/**"),
        ("{root}/a/*", "/a/*"),
    ],
)
def test_a_pattern_that_matches_no_file_is_corrected(tmp_path, written, corrected):
    disk = FilesystemBackend(tmp_path, virtual_mode=True)

    (miss,) = misses(tried(rule(written.format(root=tmp_path), "deny"), backend=disk))

    assert miss.corrected == corrected


def test_a_host_path_is_right_without_virtual_mode_and_as_a_route(tmp_path):
    host_path = rule(f"{tmp_path}/a/**", "deny")
    routed = CompositeBackend(StateBackend(), {f"{tmp_path}/": FilesystemBackend(tmp_path, virtual_mode=True)})

    for backend in (FilesystemBackend(tmp_path, virtual_mode=False), routed):
        assert not list(misses(tried(host_path, backend=backend)))


def test_the_walk_is_bounded_and_follows_no_link(tmp_path, monkeypatch):
    root, outside = tmp_path / "root", tmp_path / "outside"
    for file in (root / ".env", root / "a/b/c/d/.deep", outside / ".linked"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (root / "link").symlink_to(outside)
    monkeypatch.setattr(mounts, "MAX_WALKED", 6)

    (skipped,) = dotfiles(tried(rule("/**", "deny"), backend=FilesystemBackend(root, virtual_mode=True)))

    assert skipped.paths == ("/.env",)
