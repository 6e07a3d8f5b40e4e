"""The limits on requests to a language model: how often, and for how much. One event loop uses them."""

import time
from decimal import Decimal

import anyio


class Pace:
    """Spaces requests evenly, and holds them all back when the server asks for that."""

    def __init__(self, per_minute: float | None) -> None:
        self._gap, self._next = 60 / per_minute if per_minute else 0, 0.0

    async def turn(self) -> None:
        while (wait := self._next - time.monotonic()) > 0:
            await anyio.sleep(wait)
        self._next = time.monotonic() + self._gap

    def hold(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)


class Allowance:
    """The money that the ledger has reserved for a batch. A request starts only if what is left covers it.

    :param capped: Whether money is limited at all.
    """

    def __init__(self, price: Decimal, capped: bool) -> None:
        self.price = self.dearest = price
        self._capped, self._left, self._short = capped, Decimal(0), False

    def refill(self, answers: int) -> None:
        self._left, self._short = answers * self.price, False

    def take(self) -> Decimal | None:
        """Set aside as much as any reply has cost, or return ``None`` if less is left."""
        if self._capped and self._left < self.dearest:
            self._short = True
            return None
        self._left -= self.dearest
        return self.dearest

    def settle(self, taken: Decimal, cost: Decimal) -> None:
        self._left += taken - cost
        self.dearest = max(self.dearest, cost)

    @property
    def underpriced(self) -> bool:
        """Whether the batch ran out of money, and replies cost more than their price."""
        return self._capped and self.dearest > self.price and (self._short or self._left < 0)
