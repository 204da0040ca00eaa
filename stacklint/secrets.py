"""What is a secret, and how it is masked. Standard library only, since the worker does the masking.

A value is judged by where it came from, by its name and by its shape. One from outside the project's code is:

- *plain*, if it is clearly no secret, such as `true`, a model's name or a word that the code itself spells out;
- a *key*, if it holds a run of random characters. That is masked wherever it stands, also in part;
- a *password*, if it is named like a secret, or is one long word. It may be a common word, so it is masked only in
  free text, and not where the project or a library has written that text itself;
- *private* otherwise. That is masked like a password, but only in the lock and in error messages.

The mask is `$NAME`.
"""

import base64
import binascii
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import quote, quote_plus, unquote

from stacklint.wording import snake_case

UNNAMED = "<secret>"
PLACEHOLDER = "stacklint-placeholder"
"""With a variable's name behind it, this stands in for a credential that is not set."""
MIN_WORD, MIN_JOINED, MIN_LONG_WORD, MIN_RANDOM = 4, 6, 12, 8

_CREDENTIAL_ENDINGS = "api_?key|key|token|secret|password|passwd|pat"
_CREDENTIAL_NAME = re.compile(rf"(^|_)({_CREDENTIAL_ENDINGS})$", re.IGNORECASE)
_SECRET_NAME = re.compile(
    rf"(^|_)({_CREDENTIAL_ENDINGS}|pass|pw|pwd|pin|passphrase|passcode|salt|sig|signature|bearer|auth|authorization"
    r"|credentials?|cookies?|dsn|connection_string|headers?|env)(_?\d+)?$|(password|secret|token|apikey)$|webhook"
)
_NAME_OF_SECRETS = re.compile(r"(^|_)(keys|tokens|secrets|passwords)$")
_ENV_FILE = re.compile(r"\.?env([._-].*)?|.*\.env|\.envrc|\.flaskenv")
_STORE_FILE = re.compile(r"secret|credential|netrc|pgpass|\.(pem|key)$")

_KNOWN_SHAPES = re.compile(
    r"\b(?:sk-|tvly-|ghp_|github_pat_|xox[abp]-|lsv2_|AIza|AKIA)(?=[\w-]*\d)[\w-]{16,}"
    r"|(?P<user>://[^\s:/@]*:)(?!\$)[^\s/@]+(?=@)"
)
_IN_A_COMMAND = re.compile(
    r"""(?P<name>[\w-]+)(?P<sign>=|(?<=[a-z]) +(?=[^\s-]*\d))(?:"[^"]*"|'[^']*'|\S+)""", re.IGNORECASE
)
_ASSIGNMENT = re.compile(
    r"""([A-Za-z_][\w.-]*)["']?[ \t]*[:=][ \t]*"""
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"'{\[#].*?)(?:[ \t]+#.*)?[ \t\r]*$)""",
    re.MULTILINE,
)
_IN_BRACES = re.compile(r"""[{,][ \t]*([\w-]+):[ \t]+([^\s"'{}\[\],]+)""")
_SECTION = re.compile(r"^\[(?P<name>[\w.-]+)\][ \t\r]*\n(?P<body>(?:(?!\[).*\n?)*)", re.MULTILINE)
_BLOCK = re.compile(
    r"^(?=(?P<indent>[ \t]*)(?P<name>[\w.-]+):[ \t]*[>|]?[+-]?[ \t\r]*\n(?P<body>(?:(?P=indent)[ \t-].*\n?)+))",
    re.MULTILINE,
)
_BRACKETS = re.compile(r"""(?<![\w-])(?P<name>[\w-]+)["']?[ \t]*[:=][ \t]*[\[{](?P<body>[^\[\]{}]*)[\]}]""")
_MEMBER = re.compile(r"""(?:^|[:=,-])[ \t]*("[^"\n]*"|'[^'\n]*'|[^\s"'#,-][^\s,]*)[ \t\r]*(?=,|$)""", re.MULTILINE)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_RUN = re.compile(r"[A-Za-z0-9]+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{11,}={0,2}")
_BESIDE_ELLIPSIS = re.compile(r"[A-Za-z0-9]{3,}(?=\.\.\.|…)|(?:(?<=\.\.\.)|(?<=…))[A-Za-z0-9]{3,}")
_SETTING = re.compile(
    r"true|false|yes|no|on|off|none|null|debug|info|warn(ing)?|error|critical|-?\d{1,6}(\.\d+)?", re.I
)
_FLAG = re.compile(r"--?[a-z][a-z-]*", re.IGNORECASE)
_NAME_OF_MODEL = re.compile(r"(^|_)(model|llm)(_|$)", re.IGNORECASE)
_MODEL = re.compile(
    r"([\w.-]+[:/.])*(claude|gpt|o\d|gemini|gemma|llama|mi[sx]tral|deepseek|qwen|grok|nova|kimi|glm)([\d.:-][\w.:@-]*)?",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[a-z+]+://[\w.-]+(:\d+)?(/(api|v\d+|mcp|sse|openai))*/?|(\.{0,2}/[\w.*-]+)+/?")

Kind = Literal["plain", "private", "password", "key"]


def names_credential(name: str) -> bool:
    """A client needs some value for it, and any will do offline."""
    return _CREDENTIAL_NAME.search(name) is not None


def names_secrets(name: str) -> bool:
    return _NAME_OF_SECRETS.search(name.lower()) is not None


def names_secret(name: str) -> bool:
    return _SECRET_NAME.search(re.sub(r"[\s.-]+", "_", snake_case(name))) is not None


def is_env_file(path: str) -> bool:
    return _ENV_FILE.fullmatch(os.path.basename(path).lower()) is not None  # noqa: PTH119


def is_secret_store(path: str) -> bool:
    """By its name, or by that of its folder."""
    return any(_STORE_FILE.search(part) for part in re.split(r"[/\\]", path.lower())[-2:])


def assignments(text: str) -> Iterator[tuple[str, str]]:
    """The names and values in a `.env`, INI, JSON, TOML or YAML text. It need not be valid.

    What stands below a name for secrets, in its section or its block, comes under that name as well.
    """
    yield from ((name, "".join(values)) for name, *values in _ASSIGNMENT.findall(text))
    yield from _IN_BRACES.findall(text)
    for found in (*_SECTION.finditer(text), *_BLOCK.finditer(text), *_BRACKETS.finditer(text)):
        if names_secret(found["name"]) or names_secrets(found["name"]):
            values = (each.strip("\"',") for each in _MEMBER.findall(found["body"]))
            yield from ((found["name"], value) for value in values if len(value) >= MIN_WORD)


def unmistakable_keys(text: str) -> list[str]:
    """Runs that are keys whatever their names are, if they have any."""
    return [run for run in _LONG_RUN.findall(text) if len(re.findall(r"\d+", run)) > 2]


def random_runs(value: str) -> list[str]:
    """The parts of a value that no person would have chosen."""
    return [*_UUID.findall(value), *(run for run in _RUN.findall(value) if _is_random(run))]


def mask_known_shapes(text: str) -> str:
    """For a key or a password that is written out, and so came from no variable."""
    return _KNOWN_SHAPES.sub(rf"\g<user>{UNNAMED}", text)


def mask_command(command: str) -> str:
    def masked(found: re.Match[str]) -> str:
        is_secret = names_secret(found["name"]) or (
            found["sign"] == "=" and found["name"].isupper() and random_runs(found[0])
        )
        return f"{found['name']}{found['sign']}***" if is_secret else found[0]

    return mask_known_shapes(_IN_A_COMMAND.sub(masked, command)).replace(UNNAMED, "***")


@dataclass(frozen=True)
class Outside:
    """A value that did not come from the project's code."""

    name: str
    value: str
    is_read: bool = True
    """The project's code asked for it, or it is in one of the project's files. Otherwise it is merely set."""
    is_secret: bool = False
    """The value's type or place says so, whatever its name."""


class Masks:
    def __init__(
        self,
        text: str,
        values: Iterable[Outside],
        is_public: Callable[[str], bool] = lambda _: False,
        is_written: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """For `text`, which may be JSON, and for its parts. The values that cannot be in it are dropped at once.

        `is_public` knows the values that the project spells out or shows anyway, such as the names of its tools.
        `is_written` says whether a piece of text stands in the project or in a library.
        """
        lower = f"{text} {' '.join(map(_decoded, set(_BASE64.findall(text))))}".lower()
        pieces = {*re.findall(rf"[a-z0-9]{{{MIN_RANDOM},}}", lower), *_BESIDE_ELLIPSIS.findall(lower)}
        values = (
            each for each in dict.fromkeys(_with_parts(values, is_public)) if _may_be_in(each.value, lower, pieces)
        )
        self._is_written = is_written
        self._values: dict[str, tuple[Outside, Kind]] = {}
        self._runs: dict[str, str] = {}
        """The mask for each random run, in lower case."""
        for each in sorted(values, key=_best_name_first):
            first, was = self._values.get(each.value, (each, "plain"))
            kind = max(was, self._kind(each, is_public), key=get_args(Kind).index)
            # A variable that is merely set may equal any word by chance. Only one that is named can have been copied.
            is_chance = kind == "private" and not first.is_read and not (each.name in text or is_public(each.name))
            if kind != "plain" and not is_chance:
                self._values[each.value] = first, kind
                for run in random_runs(each.value) if kind == "key" else ():
                    self._runs.setdefault(run.lower(), f"${first.name}")
        self._all_runs = " ".join(self._runs)
        self.used: dict[str, str] = {}
        """The text that each mask has stood for."""

    def __bool__(self) -> bool:
        return bool(self._values)

    def keys(self, text: str) -> str:
        """Masks what cannot be mistaken for anything else."""
        if not self._runs or len(text) < MIN_RANDOM:
            return text
        for value in self._sorted("key"):
            if value in text:
                text = text.replace(value, self._mask(value, value))
        if any(len(run) >= MIN_RANDOM for run in _RUN.findall(text)) or "..." in text or "…" in text:
            text = _BASE64.sub(self._if_encoded, _UUID.sub(self._if_random, text))
            text = _BESIDE_ELLIPSIS.sub(self._if_cut, _RUN.sub(self._if_random, text))
        return text

    def free_text(self, text: str, *, with_private: bool) -> str:
        kinds: tuple[Kind, ...] = ("password", "private") if with_private else ("password",)
        text = self.keys(text)
        for value in self._sorted(*kinds):
            outside = self._values[value][0]
            is_telling = len(value) >= (MIN_WORD if outside.is_read else MIN_LONG_WORD)
            if text == value and (outside.is_read or outside.is_secret or names_secret(outside.name)):
                return self._mask(value, text)
            if (
                is_telling
                and (outside.is_read or self._values[value][1] == "password")
                and value.lower() in text.lower()
            ):
                text = self._words(text, value)
        return _BASE64.sub(self._if_encoded, text) if self._values else text

    def whole(self, text: str) -> str:
        """For an argument, which may be any variable at all if the environment was copied."""
        return self._mask(text, text) if text in self._values else text

    def source(self, text: str) -> str:
        """Each mask is as long as its secret, so that columns hold."""
        for value in self._sorted("key"):
            if names_secret(self._values[value][0].name):
                text = text.replace(value, re.sub(r"[A-Za-z0-9]", "x", value))
        return text

    def _kind(self, each: Outside, is_public: Callable[[str], bool]) -> Kind:
        value, runs = each.value, random_runs(each.value)
        is_named, is_for_model = _is_named(each), _NAME_OF_MODEL.search(each.name) is not None
        if not value.strip() or PLACEHOLDER in value or _is_on_disk(value):
            return "plain"
        if (
            _MODEL.fullmatch(value)
            and (is_for_model or not is_named)
            and (not runs or (is_public(value) and not is_named))
        ):
            return "plain"
        if runs and (is_named or not (is_public(value) or all(map(self._is_written, runs)))):
            return "key"
        if is_public(value) or (_SETTING.fullmatch(value) and not (is_named and value.isdigit() and len(value) > 2)):
            return "plain"
        if is_named:
            return "password"
        if runs or _ADDRESS.fullmatch(value) or _FLAG.fullmatch(value) or (is_for_model and " " not in value):
            return "plain"
        if "/" in value and os.path.exists(value):  # noqa: PTH110
            return "plain"
        return "password" if each.is_read and len(value) >= MIN_LONG_WORD and " " not in value else "private"

    def _sorted(self, *kinds: Kind) -> list[str]:
        return sorted((value for value, (_, kind) in self._values.items() if kind in kinds), key=len, reverse=True)

    def _mask(self, value: str, text: str) -> str:
        mask = f"${self._values[value][0].name}"
        self.used.setdefault(mask, text)
        return mask

    def _words(self, text: str, value: str) -> str:
        def masked(found: re.Match[str]) -> str:
            before = text[max(found.start() - MIN_RANDOM, 0) : found.start()].rpartition("\n")[2]
            after = text[found.end() : found.end() + MIN_RANDOM].partition("\n")[0]
            is_authors = len(before + after) >= MIN_WORD and self._is_written(before + found[0] + after)
            return found[0] if is_authors or found["mask"] else self._mask(value, found[0])

        pattern = re.escape(value)
        if (
            len(value) < MIN_JOINED
            or self._values[value][1] != "password"
            or (value.isalpha() and self._is_written(value))
        ):
            pattern = rf"(?<![A-Za-z0-9$]){pattern}(?![A-Za-z0-9])"
        return re.sub(rf"(?i:{pattern})|(?P<mask>\$[A-Z][A-Z0-9_]*)", masked, text)

    def _if_random(self, found: re.Match[str]) -> str:
        """A run of a key, in any case and beside anything, or a long enough piece of one."""
        run = found[0].lower()
        if len(run) < MIN_RANDOM:
            return found[0]
        is_piece = run in self._all_runs and (not run.isalpha() or not self._is_written(found[0]))
        return self._mask_of_run(found[0], lambda key: key in run or (is_piece and run in key))

    def _if_cut(self, found: re.Match[str]) -> str:
        """What is left of a key when an error's message shortens it."""
        run = found[0].lower()
        return self._mask_of_run(found[0], lambda key: key.startswith(run) or key.endswith(run))

    def _mask_of_run(self, text: str, matches: Callable[[str], bool]) -> str:
        if mask := next((mask for key, mask in self._runs.items() if matches(key)), None):
            self.used.setdefault(mask, text)
        return mask or text

    def _if_encoded(self, found: re.Match[str]) -> str:
        """As in a header for basic authentication."""
        decoded = _decoded(found[0])
        secrets = (value for value in self._sorted("key", "password") if len(value) >= MIN_WORD) if decoded else ()
        return next((self._mask(value, found[0]) for value in secrets if value in decoded), found[0])


def _is_named(each: Outside) -> bool:
    is_one_of_many = names_secrets(each.name) and not each.value.isdigit()
    return each.is_secret or names_secret(each.name) or is_one_of_many


def _best_name_first(each: Outside) -> tuple[object, ...]:
    """Several may hold one value. A variable that the code asked for names it best."""
    return not each.is_read, each.is_secret, each.name


def _may_be_in(value: str, lower_text: str, pieces: set[str]) -> bool:
    runs = [run.lower() for run in random_runs(value)]
    if max(_RUN.findall(value.lower()) or [""], key=len) in lower_text or any(run in lower_text for run in runs):
        return True
    return any(piece in run for run in runs for piece in pieces)


@functools.lru_cache(maxsize=2**14)
def _decoded(text: str) -> str:
    try:
        return base64.urlsafe_b64decode(text.replace("+", "-").replace("/", "_") + "==").decode()
    except (binascii.Error, UnicodeError):
        return ""


def _is_random(run: str) -> bool:
    if len(run) < MIN_RANDOM or run.isdigit():
        return len(run) >= MIN_LONG_WORD
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run)
    if run.isalpha():
        return len(run) > 2 * MIN_LONG_WORD if len(pieces) == 1 else len(run) / len(pieces) < 3.3
    return len(pieces) > 2 or len(run) >= MIN_LONG_WORD + MIN_WORD


def _is_on_disk(value: str) -> bool:
    """A path, or a list of them, of which at least the first folder exists."""
    top = re.match(r"(?:[A-Za-z]:)?[/\\][^/\\:]+", value)
    return top is not None and os.path.exists(top[0])  # noqa: PTH110


def _with_parts(values: Iterable[Outside], is_public: Callable[[str], bool]) -> Iterator[Outside]:
    """Code takes a list, an address or a connection string apart, and passes the parts on."""
    for each in values:
        yield each
        if (value := each.value.strip()) != each.value:
            yield Outside(each.name, value, each.is_read, each.is_secret)
        passwords = [*re.findall(r"://[^\s:/@]*:([^\s@]+)@", value), *re.findall(r"://[^\s:/@]*:([^\s,;]+)@", value)]
        pairs = re.findall(r"""([\w-]+)["']?\s*[=:]\s*["']?([^\s;&"',/][^\s;&"',]*)""", value)
        passwords += [part for name, part in pairs if names_secret(name)]
        for password in {*passwords, *map(unquote, passwords)}:
            yield Outside(each.name, password, each.is_read, is_secret=True)
        passwords += (
            [value] if each.is_read and _is_named(each) and "://" not in value and not _MODEL.fullmatch(value) else []
        )
        for form in {form for password in passwords if not is_public(password) for form in _other_forms(password)}:
            yield Outside(each.name, form, each.is_read, is_secret=True)
        if re.fullmatch(r"[^\s,;]+([,;] ?[^\s,;]+)+|[\[{].*[\]}]", value, re.DOTALL):
            parts = re.findall(r"""[^\s,;"'\[\]{}]+(?!["']?\s*:\s)(?=[\s,;"'\]}]|$)""", value)
            yield from (
                Outside(each.name, part, each.is_read, each.is_secret) for part in parts if len(part) >= MIN_WORD
            )


def _other_forms(password: str) -> Iterator[str]:
    """As it is escaped, split or cut short."""
    if PLACEHOLDER in password or _is_on_disk(password):
        return
    forms = {
        quote(password),
        quote(password, safe=""),
        quote_plus(password),
        json.dumps(password)[1:-1],
        repr(password)[1:-1],
    }
    yield from forms - {password}
    yield from (part for part in re.split(r"[:/?#@\n]", password) if MIN_WORD < len(part) < len(password))
    if not random_runs(password):
        yield from (password[:length] for length in range(MIN_LONG_WORD, min(len(password), 64)))
