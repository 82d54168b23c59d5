"""`nextfix` with a deliberate fault: offsets and outputs are committed apart.

The first argument says whether the offsets come `early` or `late`. The worker halts between the
two commits, to be killed there.
"""

import asyncio
import sys
from dataclasses import replace

from nextfix_services.cli import main
from nextfix_services.kafka.lane import Lane
from nextfix_services.kafka.outgoing import Outgoing

sound_commit = Lane.commit
mistake = sys.argv.pop(1)


async def commit(lane, batch, with_snapshot=False):
    if not any(batch.inputs.values()):
        await sound_commit(lane, batch, with_snapshot)
        return
    if mistake == "early":
        await sound_commit(lane, replace(batch, outputs={}), with_snapshot)
    else:
        outputs = {place: Outgoing.concat(parts) for place, parts in batch.outputs.items()}
        await lane._producer.send(outputs)
        note = lane._checkpoint.note()
        await lane._producer.commit(lane._source, lane._committed, note)
    print("between the two commits", flush=True)
    await asyncio.Future()


Lane.commit = commit
main()
