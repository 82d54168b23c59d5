"""Work that a worker does now and then, off the data path."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from nextfix.errors import NextfixError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chore:
    name: str
    do: Callable[[], object]
    every_s: float

    async def repeat(self) -> None:
        """Until cancelled. A failure is logged once, and stops nothing."""
        failure = None
        while True:
            try:
                await asyncio.to_thread(self.do)
                failure = None
            except (NextfixError, OSError) as error:
                if str(error) != failure:
                    log.error("%s failed, and will be tried again: %s", self.name, error)
                failure = str(error)
            await asyncio.sleep(self.every_s)
