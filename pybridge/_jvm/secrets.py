"""Keeps the secrets among a source's args out of pickles, by the patterns that Java masks by."""

import copy
import functools
import os
import re
import zipfile
from collections.abc import Iterator
from multiprocessing.reduction import ForkingPickler
from types import SimpleNamespace
from typing import Any, NamedTuple, SupportsIndex

from .._errors import BridgeValueError
from . import jdks

_TEXT = "omitted", "a URL, query or other text with a password in it"


class Absent(NamedTuple):
    """Stands for a value that args do not hold. It is pickled as a plain tuple."""

    #: ``"env"``, or ``"omitted"`` for a secret that a pickle left out.
    reason: str
    #: The environment variable, or words for what was left out.
    name: str

    def __repr__(self) -> str:
        return f"sources.env({self.name!r})" if self.reason == "env" else "***"

    def read(self) -> str:
        if self.reason != "env":
            raise BridgeValueError(
                f"This source is a pickled copy, which lacks {self.name}: pickles hold no secrets. "
                "Make the source anew here, or give it sources.env('NAME') in place of that value, "
                "and set that environment variable wherever it is opened."
            )
        if self.name not in os.environ:
            raise BridgeValueError(
                f"The environment variable {self.name}, for {self!r}, is not set in this process. "
                "Set it on every machine that opens the source."
            )
        return os.environ[self.name]


class Guarded(list[Any]):
    """It is pickled as a plain list, which has no secrets.

    They stay in a copy, and where ``multiprocessing`` sends it to a process of the same program.
    """

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return list, (stored(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Guarded":
        twin = type(self)(copy.deepcopy(value, memo) for value in self)
        vars(twin).update(vars(self))
        return twin

    def __init_subclass__(cls) -> None:
        ForkingPickler.register(cls, _whole)


def _whole(values: Guarded) -> tuple[Any, ...]:
    return list, (list(values),)


ForkingPickler.register(Guarded, _whole)


def revealed(value: Any, secret: bool = False) -> tuple[Any, list[str]]:
    """Reads the environment variables within a dict. Also returns the texts that errors mask."""
    if isinstance(value, Absent):
        return value.read(), [value.read()]
    if isinstance(value, dict):
        own = {name: revealed(one, secret or _is_secret(name, one)) for name, one in value.items()}
        hidden = [text for _, texts in own.values() for text in texts]
        return {name: one for name, (one, _) in own.items()}, hidden
    return value, ([value] if secret else [*_secrets_in(value)]) if isinstance(value, str) else []


def stored(value: Any, setting: str | None = None) -> Any:
    """Returns plain data with no secret. ``setting`` is the secret's name that it is under."""
    if isinstance(value, Absent):
        return tuple(value)
    if isinstance(value, dict) and any(stored(name) != name for name in value):
        return _TEXT
    if isinstance(value, dict):
        return {
            name: stored(item, setting or (name if _is_secret(name, item) else None))
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [stored(item, setting) for item in value]
    if value is None or isinstance(value, bool | os.PathLike) or value == "":
        return value
    if setting:
        return "omitted", f"the value of {setting!r}"
    if isinstance(value, str) and any(map(str.strip, _secrets_in(value))):
        return _TEXT
    return value


def restored(value: Any) -> Any:
    """Undoes ``stored``. Args hold no other tuple, but as a dict's key."""
    if isinstance(value, dict):
        return {name: restored(item) for name, item in value.items()}
    if isinstance(value, list):
        return [restored(item) for item in value]
    return Absent(*value) if isinstance(value, tuple) else value


def _is_secret(name: object, value: object) -> bool:
    rule, words = _rule(), _words(name)
    return bool(
        rule.ALWAYS.search(words)
        or rule.LOGIN_SETTING.search(words)
        or (
            isinstance(value, str)
            and rule.PERHAPS.search(words)
            and not rule.OF_DATA.search(words)
            and not rule.NO_PASSWORD.fullmatch(value)
        )
    )


def _words(name: object) -> str:
    return " ".join(_rule().WORD_BREAK.split(str(name))).rstrip().lower()


def _secrets_in(text: str) -> Iterator[str]:
    """What Java's ``Secrets`` finds in a text."""
    rule = _rule()
    if "@" in text:
        yield from rule.ANY_LOGIN.findall(text)
    for name in rule.NAMING.finditer(text):
        is_named = name[1] is None or _is_secret(name[1], None)
        if literal := is_named and rule.LITERAL.match(text, name.end()):
            yield literal[0]
    forms = {"?": rule.IN_QUERY, "&": rule.IN_QUERY, ";": rule.IN_LIST}
    for setting in rule.SETTING.finditer(text) if rule.HAS_SETTINGS.match(text) else ():
        form = forms.get(text[setting.start() - 1 : setting.start()], rule.ELSEWHERE)
        value = _is_secret(setting[1], "any") and form.match(text, setting.end())
        if value and _is_secret(setting[1], value[0]):
            yield value[0]
    is_sql = rule.SQL.search(text)
    for setting in rule.ANY_SETTING.finditer(text):
        in_url, name, equals = setting.groups()
        signs = in_url and rule.SIGNATURE.search(_words(name))
        compares = is_sql and len(equals) > 1
        if not compares and (signs or _is_secret(name, "any" if in_url else None)):
            value = rule.ANY_VALUE.match(text, setting.end())[0]
            if not rule.NO_PASSWORD.fullmatch(value):
                yield value


@functools.cache
def _rule() -> SimpleNamespace:
    with zipfile.ZipFile(jdks.own_jar()) as jar:
        lines = jar.read("org/pybridge/internal/secrets.txt").decode().splitlines()
    pairs = (line.split(" = ", 1) for line in lines if line and not line.startswith("#"))
    # Python 3.10 has no possessive quantifiers.
    greedy = {name: re.sub(r"(?<=[*+])\+", "", pattern) for name, pattern in pairs}
    return SimpleNamespace(**{name: re.compile(one, re.ASCII) for name, one in greedy.items()})
