"""Messages for text that does not parse: where the mistake is, and its likely mend."""

from __future__ import annotations

import re

from heppr.expressions.tree import shorten

_CONTEXT = 50

# Each pattern is tried on the text around the mistake, with a NUL at the mistake itself.
_MENDS = {
    r"\0=[<>]": "Write <= or >=.",
    r"\0=": "To compare, write ==.",
    r"<\0>": "For 'not equal', write !=.",
    r"\0[\"'`]": "Close the quote, or put an operator before it.",
    r"\[\s*:\s*,\s*\0[^\W\d]": "After [:, only numbers may stand. For a mask or a computed position, write x[i].",
    r"\[[-\w\s,]*(\0:|:[-\w\s,:]*\0)": "There are no slices. Write the objects out, as in x[0] + x[1].",
    r"\[\0\.\.\.": "Write x[0] for the first object of each event, or x[][0] for that of each inner list.",
    r"\[[^\[\]]*\0,": "Give each index its own brackets, as in x[0][1].",
    r"\]\0\.": "Put the index last, as in jets.pt[0].",
    r"\0:": "An expression gives one value, not y:x. If the colon is part of a branch's name, put that in backticks.",
    r"\0,": "A comma only parts the arguments of a function. Join cuts with &&, and write decimals with a point.",
    r"\0(?i:and|or|not)\b": "Write && || ! or, in lower case, and or not, each between its operands.",
    r"\0in\b": "Write the choices out, as in x == 1 || x == 2.",
    r"\0[^\x00-\x7f\w]": "Use plain ASCII signs and quotes.",
    r"\d\0[fFuUlL]+\b": "Write the number without its suffix.",
    r"[\w)\]]\s*\0[\w(]": "An operator such as * or && is missing. A name such as `2nd jet` needs backticks.",
    r"\0[)\]]": "A value is missing before it, or it has no opening bracket.",
    r"\0[-+*/%^&|<>!?]": "A value is missing before it.",
}


def diagnose(text: str, position: int, found: str, *, open_brackets: int) -> str:
    """Say what was found at the position, which is nothing at the end of the text, and what was likely meant."""
    if not text.strip():
        return "The expression is empty. Write a branch's name or a formula."
    if not found:
        if open_brackets > 0:
            return "A bracket is still open at the end. Close it."
        return "The expression ends too soon. Complete its last operator, or remove it."
    around = f"{text[max(position - _CONTEXT, 0) : position]}\0{text[position : position + _CONTEXT]}"
    mends = (mend for pattern, mend in _MENDS.items() if re.search(pattern, around))
    return f"Unexpected {shorten(found)!r}. " + next(mends, "If it is part of a branch's name, put that in backticks.")


def locate(message: str, text: str, position: int) -> str:
    """Add the text to a message, with a mark under the position.

    Examples
    --------
    >>> print(locate("To compare, write ==.", "n = 2", 2))
    To compare, write ==. At character 3 of:
        n = 2
          ^
    """
    start, stop = max(position - _CONTEXT, 0), position + _CONTEXT
    before = text[start:position] if start == 0 else f"...{text[start:position]}"
    after = text[position:stop] if stop >= len(text) else f"{text[position:stop]}..."
    line = "".join(character if character.isprintable() else " " for character in before + after)
    return f"{message} At character {position + 1} of:\n    {line}\n    {' ' * len(before)}^"
