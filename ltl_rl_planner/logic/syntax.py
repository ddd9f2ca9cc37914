"""Rewrite a formula as people type it into one that Spot cannot misread."""

import re
from collections.abc import Collection

from ..errors import InputError, suggest
from .bounds import TIMED_BOUND, mark_bounds

MAX_FORMULA_LENGTH = 10_000

_SYMBOLS = {
    "◇◊♢⋄⬦": " F ",
    "□☐◻⬜": " G ",
    "○◯": " X ",
    "¬": "!",
    "∧": "&",
    "∨": "|",
    "→⇒⟶⟹": "->",
    "↔⇔": "<->",
    "⊤": " true ",
    "⊥": " false ",
    "“”": '"',
}
_ASCII = str.maketrans({symbol: text for symbols, text in _SYMBOLS.items() for symbol in symbols})
_TOKEN = re.compile(TIMED_BOUND + r'|"[^"]*"|\[[\d\s.:,$!]*\]|<->|<=>|<>|->|=>|\w+|\S')
_UNARY = re.compile(r"[FGX]+")
_BINARY = {"U", "W", "R", "M", "V", "xor"}
_PREFIX_BINARY = _BINARY | {"&", "|", "^", "i", "e", "->", "<->"}
_CONSTANTS = {"true", "false", "1", "0"}
_IN_WORDS = {"and": "&", "or": "|", "not": "!", "until": "U", "always": "G", "eventually": "F", "next": "X"}


def quote_names(formula: str, names: Collection[str]) -> str:
    """Put every proposition in quotes, so that `G !Forklift` is not read as `G !F orklift`.

    A name such as `G` or `R` is a proposition wherever an operator could not stand.
    """
    if len(formula) > MAX_FORMULA_LENGTH:
        raise InputError(f"it is longer than the limit of {MAX_FORMULA_LENGTH:,} characters")
    tokens = _TOKEN.findall(formula.translate(_ASCII))
    if _is_prefix_notation(tokens, names):
        raise InputError(
            "it is in prefix notation, which is not read. Put operators between their operands: `a -> F b`"
        )
    result, after_operand = [], False
    for token, following in zip(tokens, [*tokens[1:], ")"], strict=False):
        if token in _BINARY and (after_operand or token not in names):
            after_operand = False
        elif _UNARY.fullmatch(token) and (token not in names or _starts_operand(following, names)):
            _refuse_if_ambiguous(token, following, names)
            token, after_operand = " ".join(token), False
        elif token.lower() in _CONSTANTS and token not in names:
            after_operand = True
        elif re.match(r'[\w.]|".', token):  # Spot takes a full stop for a name too.
            token, after_operand = _proposition(token, names), True
        elif token == "[]":  # Spot loses its place at this sign, and then underlines an error with gigabytes of ^.
            token, after_operand = "G", False
        else:
            after_operand = token == ")"
        result += _TOKEN.findall(token)
    # Operators of two characters, such as && and /\, were split above; bounds, as in F[0:3], need no space.
    return re.sub(r"(?<=[&|/\\]) (?=[&|/\\])|(?<=[FGX]) (?=\[)", "", " ".join(mark_bounds(result)))


def _is_prefix_notation(tokens: list[str], names: Collection[str]) -> bool:
    """Whether the tokens make exactly one formula in LBT's notation, as `G F i a F b` does, with a binary operator."""
    missing, has_binary = 1, False
    for token in tokens:
        if not missing or token in "()[]":
            return False
        if token in _PREFIX_BINARY and token not in names:
            missing, has_binary = missing + 1, True
        elif token in names or not (_UNARY.fullmatch(token) or token in ("!", "<>")):
            missing -= 1
    return has_binary and not missing


def _starts_operand(token: str, names: Collection[str]) -> bool:
    return token in names if token in _BINARY else bool(re.match(r'[\w"(!~\[]|<>', token))


def _refuse_if_ambiguous(token: str, following: str, names: Collection[str]) -> None:
    if token in names and following in _BINARY:
        raise InputError(
            f"'{token}' and '{following}' are both operators and labels. Put double quotes round the label"
        )


def _proposition(word: str, names: Collection[str]) -> str:
    """Quote a name, splitting off operators that were typed against it, as in `GFa`."""
    if word.startswith('"'):
        word, cuts = word.strip('"'), [0]
    else:
        cuts = [cut for cut in range(len(word) - len(word.lstrip("FGX")) + 1) if cut < len(word)]
    for cut in cuts:
        if word[cut:] in names:
            return " ".join([*word[:cut], f'"{word[cut:]}"'])
    if re.search(r"[\s()!&|]", word):
        raise InputError(f"quotes make one label of '{word}'. Put only YAML's own straight quotes round a formula")
    if word.lower() in _IN_WORDS:
        raise InputError(f"'{word}' is not an operator. Write {_IN_WORDS[word.lower()]}")
    raise InputError(f"nothing in the world is labelled '{word}'. {suggest(word, names)}")


def words_in(formula: str, known: Collection[str]) -> set[str]:
    """The known names, and each word of the formula that is neither an operator nor one against a known name."""
    words = {
        token.strip('"')
        for token in _TOKEN.findall(formula[: MAX_FORMULA_LENGTH + 1])
        if re.match(r'[^\W\d]|".', token)
    }
    operators = {
        word for word in words if _UNARY.fullmatch(word) or word in _BINARY or word.lower() in {*_CONSTANTS, *_IN_WORDS}
    }
    return {*known, *(word for word in words - operators if word.lstrip("FGX") not in known)}
