"""Numbers, rounded to the digits that their uncertainty supports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context
from functools import lru_cache
from math import floor, inf, isfinite, log10

from heppr.metrics.intervals import Estimate

MISSING = "–"

_PLAIN = (1e-4, 1e6)
_ALIKE = 0.1
# Every format, every part of a table and the findings ask for the same numbers.
_REMEMBERED = 1 << 16


# Compared by identity, which is fast. The caches below return the same object for equal numbers.
@dataclass(frozen=True, slots=True, eq=False)
class Rounded:
    """A number's digits. `errors` holds nothing, one unsigned error, or the signed distances to both bounds."""

    value: str
    errors: tuple[str, ...] = ()
    exponent: int = 0
    relation: str = ""
    mark: str = ""
    """The sign of a footnote, which each format places itself."""
    limit: "Rounded | None" = None
    """The lower limit of a value whose interval has no upper end."""

    def __str__(self) -> str:
        return self.text()

    def text(
        self, symmetric: str = " ± {}", asymmetric: str = " {} {}", power: Callable[[int], str] = "e{}".format
    ) -> str:
        """Put the parts together, in the notation of some format."""
        if not (self.errors or self.exponent or self.relation or self.limit):
            return self.value
        text = self.value + ("", symmetric, asymmetric)[len(self.errors)].format(*self.errors)
        if self.exponent:
            text = (f"({text})" if self.errors else text) + power(self.exponent)
        if self.limit:
            text += f" ({self.limit.text(power=power)})"
        return f"{self.relation} {text}" if self.relation else text


@lru_cache(_REMEMBERED)
def round_number(value: float, digits: int = 4) -> Rounded:
    """Round a number that has no interval to so many significant digits, but keep all those before the point.

    Examples
    --------
    >>> [round_number(value).text() for value in (0.123456, 123456.7, 1.23456e-7, 0.5)]
    ['0.1235', '123457', '1.235e-7', '0.5']
    """
    if not isfinite(value):
        return Rounded(MISSING)
    if 10**digits - 1 <= abs(value) < _PLAIN[1]:
        return Rounded(f"{value:.0f}")
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return Rounded(mantissa, exponent=int(exponent or 0))


@lru_cache(_REMEMBERED)
def round_estimate(estimate: Estimate) -> Rounded:
    """Round by the Particle Data Group's rule. Errors within 10% of each other are given as their mean.

    Examples
    --------
    >>> round_estimate(Estimate(0.827, 0.708, 0.946)).text()
    '0.83 ± 0.12'
    >>> round_estimate(Estimate(1234.0, 1152.0, 1361.0)).text()
    '1230 +130 -80'
    >>> round_estimate(Estimate(float("nan"), 5439.9, float("inf"))).text()
    '> 5430'
    """
    value, low, high = estimate.value, estimate.low, estimate.high
    if high == inf and isfinite(low):
        # A limit that was rounded up would claim too much.
        limit = round_number(float(Context(3, ROUND_FLOOR).create_decimal(repr(float(low)))))
        limit = replace(limit, relation=">")
        return replace(round_number(value, 3), limit=limit) if isfinite(value) else limit
    up, down = high - value, value - low
    largest = max(abs(up), abs(down))
    if not (isfinite(up) and isfinite(down) and largest > 1e-15 * abs(value)):
        return round_number(value)
    errors = [(up + down) / 2] if abs(up - down) <= _ALIKE * (up + down) / 2 else [up, -down]
    # The narrower side sets the digits, unless it is next to nothing beside the value too, as at a bound.
    negligible = min(largest, abs(value) or inf) / 30
    place = _last_place(min(abs(error) for error in errors if abs(error) > negligible))
    if value and low * high > 0:
        # An interval that leaves out 0 must not have its value rounded to that.
        place = min(place, floor(log10(abs(value))))
    size = max(abs(value), largest)
    exponent = floor(log10(size)) if size < _PLAIN[0] or (size >= _PLAIN[1] and place > 0) else 0

    def digits(number: float) -> str:
        return f"{round(number, -place) / 10.0**exponent + 0.0:.{max(exponent - place, 0)}f}"

    if len(errors) == 1 or digits(up) == digits(down):
        return Rounded(digits(value), (digits(errors[0]),), exponent)
    signs = ("+" if up >= 0 else "-", "-" if down >= 0 else "+")
    return Rounded(digits(value), (signs[0] + digits(abs(up)), signs[1] + digits(abs(down))), exponent)


def round_p_value(p_value: float, floor: float = 1e-300) -> Rounded:
    """Round a p-value to two digits. One at the smallest value that its test can give is only an upper limit.

    Examples
    --------
    >>> [round_p_value(p_value, floor=0.0005).text() for p_value in (0.0005, 0.0712)]
    ['< 0.0005', '0.071']
    """
    return replace(round_number(floor, 2), relation="<") if p_value <= floor else round_number(p_value, 2)


def _last_place(error: float) -> int:
    """Leading digits up to 354 keep two, those up to 949 keep one, and the rest become 1000 and keep two."""
    mantissa, _, exponent = f"{error:.2e}".partition("e")
    keeps_two_digits = float(mantissa) < 3.545
    return int(exponent) - 1 if keeps_two_digits else int(exponent)
