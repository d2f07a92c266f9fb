"""Work stealing on one machine: busy workers pass blocks to those that have run out of units.

So no worker idles while another links a long table, a file that cannot be split, or the last unit.
"""

import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from tablelink.runs.blocks import Block

# Enough for an idle worker to go on with while the busy one links a block of its own.
_OFFERS_PER_WORKER = 3
_PAUSE_SECONDS = 0.01
_PROGRESS = "windows"


def shares_begun(folder: str) -> dict[str, float]:
    """For each unit that is one long table, the share of it that workers have taken up."""
    shares: dict[str, float] = {}
    for mark in Path(folder, _PROGRESS).glob("*"):
        unit, window, windows = mark.name.split("-")
        shares[unit] = max(shares.get(unit, 0), (int(window) - 1) / int(windows))
    return shares


class Exchange:
    """One worker's side of the exchange in `folder`. Every worker must call `take` last."""

    def __init__(self, folder: str) -> None:
        places = [Path(folder, name) for name in ("busy", "idle", "offers", _PROGRESS)]
        self._busy, self._idle, self._offers, self._progress = places
        for place in places:
            place.mkdir(exist_ok=True)
        self._name = uuid.uuid4().hex
        self._own = Path(folder, self._name)
        (self._busy / self._name).touch()

    def offer(self, block: Block) -> bool:
        """Leaves the block for another worker, if one is short of work."""
        if block.window and block.last and not block.sequence:
            (self._progress / f"{block.unit.id}-{block.window}-{block.windows}").touch()
        wanted = _OFFERS_PER_WORKER * len(list(self._idle.iterdir()))
        # After a unit's last block this worker may be free itself.
        if block.is_final or len(list(self._offers.iterdir())) >= wanted:
            return False
        block.save(self._own)
        self._own.rename(self._offers / f"{block.unit.id}-{block.sequence:09}-{block.window:09}")
        return True

    def take(self) -> Iterator[Block]:
        """The blocks that are on offer, until no worker can offer more."""
        (self._busy / self._name).rename(self._idle / self._name)
        while True:
            is_over = not any(self._busy.iterdir())
            if block := self._next():
                yield block
            elif is_over:
                return
            else:
                time.sleep(_PAUSE_SECONDS)

    def _next(self) -> Block | None:
        for offer in sorted(self._offers.iterdir()):
            try:
                offer.replace(self._own)
            except FileNotFoundError:
                continue
            return Block.decode(self._own.read_bytes())
        return None
