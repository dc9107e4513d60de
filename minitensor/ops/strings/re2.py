"""TensorFlow's regular expressions are RE2's. This rewrites one for Python's `re`.

Most of the two languages is the same. In RE2, `\\w` and its kind know only ASCII, `$` is only the
very end, and there are classes such as `[[:punct:]]` and `\\p{L}`.
"""

from __future__ import annotations

import functools
import itertools
import re
import string
import sys
import unicodedata
from collections.abc import Iterator

from minitensor.core.errors import InvalidArgumentError, UnimplementedError

_ASCII_CLASSES = {
    "d": string.digits,
    "s": " \t\n\f\r",
    "w": string.ascii_letters + string.digits + "_",
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "ascii": "".join(map(chr, range(128))),
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(32), 127])),
    "digit": string.digits,
    "graph": "".join(map(chr, range(33, 127))),
    "lower": string.ascii_lowercase,
    "print": "".join(map(chr, range(32, 127))),
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "word": string.ascii_letters + string.digits + "_",
    "xdigit": string.hexdigits,
}
_TOKEN = re.compile(
    r"\\[pPx]\{[^}]*\}|\\[pP].|\\Q.*?(?:\\E|\Z)|\\.|\[:\^?[a-z]+:\]|\(\?<?[=!]|.", re.DOTALL
)
# An invalid byte is decoded to one of these stand-ins. In RE2 it matches nothing.
_NOT_INVALID = r"(?![\udc80-\udcff])"


@functools.lru_cache(256)
def compile_re2(pattern: bytes) -> re.Pattern[str]:
    """Compile a pattern, for text that was decoded with "surrogateescape"."""
    try:
        return re.compile(_translate(pattern.decode("utf-8")))
    except (re.error, ValueError, OverflowError) as error:
        reason = getattr(error, "msg", error)
        raise InvalidArgumentError(f"The pattern {pattern!r} is not valid: {reason}.") from None


def _translate(pattern: str) -> str:
    tokens, parts = iter(_TOKEN.findall(pattern)), []
    by_line = re.search(r"\(\?[a-z]*m", pattern) is not None
    plain = {"$": "$" if by_line else r"\Z", r"\z": r"\Z", ".": f"(?:{_NOT_INVALID}.)"}
    plain |= {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}
    for token in tokens:
        if re.fullmatch(r"\(\?<?[=!]|\\[1-9]", token):
            raise re.error("RE2 has no lookahead, lookbehind or backreference")
        if token == "[":
            parts.append(f"(?:{_NOT_INVALID}[{_inside_brackets(tokens)}])")
        elif (ranges := _named_class(token)) is not None:
            parts.append(f"(?:{_NOT_INVALID}[{ranges}])")
        else:
            parts.append(plain.get(token) or _literal(token))
    return "".join(parts)


def _inside_brackets(tokens: Iterator[str]) -> str:
    inside = ""
    for token in tokens:
        if token == "]" and inside not in ("", "^"):
            return inside
        is_special = token in ("[", "]", "&", "~", "|")  # to Python, some day
        inside += re.escape(token) if is_special else _named_class(token) or _literal(token)
    raise re.error("a [ is never closed")


def _literal(token: str) -> str:
    if token.startswith(r"\Q"):
        return re.escape(token[2:].removesuffix(r"\E"))
    return re.escape(chr(int(token[3:-1], 16))) if token.startswith(r"\x{") else token


@functools.cache
def _named_class(token: str) -> str | None:
    """The ranges, to put in brackets, for a token such as `\\d`, `[:alpha:]` or `\\p{Lu}`."""
    name = token[1:].strip("[:^]")
    if token[:2] in (r"\p", r"\P") and len(token) > 2:
        members = _category(token[2:].strip("{^}"))
        return _ranges(members, (token[1] == "P") != ("^" in token))
    if token[:1] in ("\\", "[") and name.lower() in _ASCII_CLASSES:
        members = sorted(map(ord, _ASCII_CLASSES[name.lower()]))
        return _ranges(members, name.isupper() or "^" in token)
    return None


def _category(name: str) -> list[int]:
    every = range(sys.maxunicode + 1)
    members = [n for n in every if name and unicodedata.category(chr(n)).startswith(name)]
    if not members:
        raise UnimplementedError(
            rf"\p takes a category, such as L, Lu or N, and not {name!r}. For a script, give its "
            r"range: [\x{4e00}-\x{9fff}] has the common Chinese characters."
        )
    return members


def _ranges(members: list[int], negated: bool) -> str:
    # Where a run of members starts or stops. Adding both ends of Unicode swaps runs and gaps.
    edges = set(members) ^ {n + 1 for n in members}
    if negated:
        edges ^= {0, sys.maxunicode + 1}
    pairs = list(itertools.pairwise(sorted(edges)))[::2]
    return "".join(rf"\U{start:08x}-\U{stop - 1:08x}" for start, stop in pairs)
