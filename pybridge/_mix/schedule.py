"""Which loader gives each batch of a mix.

This is Tijdeman's rule for the chairman assignment problem. With k weights above 0 and a margin of
1 / (2k - 2), it picks, of the loaders that are behind by at least the margin, the one that would
first be behind by 1 less the margin. No loader is then ever further than that from its share.

The choice depends only on how many batches each loader has given, and is made in integers. Saved
states hold those counts, so the rule is part of their format.
"""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from fractions import Fraction
from numbers import Rational
from typing import Any

from .._errors import BridgeTypeError, BridgeValueError


class Schedule:
    def __init__(self, weights: Iterable[Any], loaders: int) -> None:
        if isinstance(weights, str | Mapping | Set) or not isinstance(weights, Iterable):
            raise BridgeTypeError(f"weights must be a list of numbers, not {weights!r}.")
        shares = [_exact(index, weight) for index, weight in enumerate(weights)]
        if len(shares) != loaders:
            raise BridgeValueError(
                f"There are {len(shares)} weight(s) for {loaders} loader(s). Pass one for each."
            )
        if not (total := sum(shares)):
            raise BridgeValueError("The weights are all 0. At least one must be above 0.")
        shares = [share / total for share in shares]
        self._total = math.lcm(*(share.denominator for share in shares))
        #: The smallest whole numbers in the same proportions.
        self.weights = [int(share * self._total) for share in shares]
        self._per_margin = max(2 * sum(map(bool, shares)) - 2, 1)

    def __str__(self) -> str:
        return ":".join(map(str, self.weights))

    def next_after(self, counts: Sequence[int]) -> int:
        """Returns the loader whose turn it is, when each has given so many batches."""
        step, total, per_margin = sum(counts) + 1, self._total, self._per_margin
        best, best_due, best_weight = -1, 1, 0
        for index, (weight, count) in enumerate(zip(self.weights, counts, strict=True)):
            if per_margin * (step * weight - count * total) >= total:
                due = per_margin * (count + 1) - 1
                if due * best_weight < best_due * weight:
                    best, best_due, best_weight = index, due, weight
        return best


def _exact(index: int, weight: Any) -> Fraction:
    """A float counts as the decimal that it prints as, so that 0.7 and 0.3 are 7 and 3."""
    is_scalar = hasattr(weight, "__float__") and getattr(weight, "ndim", 0) == 0
    if isinstance(weight, bool) or not is_scalar:
        raise BridgeTypeError(f"weights[{index}] must be a number, not {weight!r}.")
    if not 0 <= float(weight) < math.inf:
        raise BridgeValueError(f"weights[{index}] must be finite and at least 0, not {weight!r}.")
    if isinstance(weight, Rational):
        return Fraction(int(weight.numerator), int(weight.denominator))
    return Fraction(repr(float(weight)))
