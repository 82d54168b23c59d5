"""The report of `nextfix inspect`: what was understood, what would be rejected, what to add."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from nextfix.errors import NextfixError
from nextfix.settings import PATH_POINTS
from nextfix.sources.advice import advice
from nextfix.sources.feeds import Decoder
from nextfix.sources.files import Files
from nextfix.sources.options import METRES_PER_SECOND, FeedOptions, FileOptions
from nextfix.sources.record import Record
from nextfix.sources.shapes import flags, understand
from nextfix.sources.survey import Survey
from nextfix.sources.times import TimeParser

_MAX_LAYOUTS = 5


def inspect_files(paths: Sequence[str | Path], options: FileOptions) -> tuple[str, int]:
    """The report, and how many pings were accepted."""
    files, survey = Files(paths, options), Survey()
    for pings in files.pings():
        survey.add(pings)

    def place(offset: int) -> str:
        names, rows = files.locate(np.array([offset]))
        return f"{names[0]}:{rows[0]}"

    layouts = [_layout(reading.format, reading.columns) for reading in files.readings]
    speed_unit = options.speed_unit or files.readings[0].speed_unit
    lines = [
        _line("Files", f"{len(files.files):,}"),
        *list(dict.fromkeys(layouts))[:_MAX_LAYOUTS],
        *_facts(survey, place),
        *_hints(survey, options, files.times, speed_unit, []),
    ]
    return "\n".join(lines), survey.tally.accepted


def inspect_records(records: Sequence[Record], options: FeedOptions) -> tuple[str, int]:
    """Where other options would read more of the records, the report is with those."""
    values = [record.value for record in records]
    candidates = [options]
    for doubted in (options, replace(options, format=None)):
        with suppress(NextfixError):
            candidates.append(understand(values, doubted, any(r.key for r in records)))
    decoders = [Decoder(candidate) for candidate in candidates]
    decoded = [decoder.decode(records) for decoder in decoders]
    best = int(np.argmax([((p.reason == 0) & (p.vehicle != "")).sum() for p in decoded]))
    decoder, survey = decoders[best], Survey()
    survey.add(decoded[best])

    added = flags(decoder.options, options) if best else []
    hints = [f"Add {' '.join(added)}: the report above is with that."] if added else []
    if not survey.tally.accepted and (cause := decoder.explain(records[-1])):
        hints.append(f"At offset {records[-1].offset}, {cause}.")
    speed_unit = decoder.options.speed_unit or decoder.payload.speed_unit
    lines = [
        _line("Records", f"{len(records):,}, the newest in the topic"),
        _layout(decoder.options.format or "json", decoder.payload.read(values, {}).paths),
        *_facts(survey, lambda offset: f"offset {offset}"),
        *_hints(survey, decoder.options, decoder.times, speed_unit, hints),
    ]
    return "\n".join(lines), survey.tally.accepted


def _line(label: str, text: str) -> str:
    return f"{label:10}{text}"


def _layout(format: str, columns: dict[str, str]) -> str:
    found = ", ".join(f"{field}={column!r}" for field, column in columns.items())
    return _line("Read as", f"{format}: {found}" if found else format)


def _facts(survey: Survey, place: Callable[[int], str]) -> Iterator[str]:
    yield _line("Vehicles", f"{survey.vehicles:,}")
    if survey.span_ms:
        start, end = (datetime.fromtimestamp(ms // 1000, UTC) for ms in survey.span_ms)
        yield _line("Time", f"{start:%F %T} to {end:%F %T} UTC ({end - start})")
    if intervals := survey.quantiles("interval_s", 0.5, 0.1, 0.9):
        yield _line("Interval", "{:g} s; eight in ten between {:g} and {:g} s".format(*intervals))
    lat, lon = (survey.quantiles(name, 0.005, 0.995) for name in ("lat", "lon"))
    if lat and lon:
        yield _line(
            "Area", "latitude {:.3f} to {:.3f}, longitude {:.3f} to {:.3f}".format(*lat, *lon)
        )
    yield survey.tally.counts()
    for reason, count in survey.tally.rejected.items():
        first = place(survey.first_reject[reason])
        yield f"  {reason.label} ({count:,}, such as {first}): {advice(reason)}"


def _hints(
    survey: Survey, options: FeedOptions, times: TimeParser, speed_unit: str, hints: list[str]
) -> list[str]:
    if apart_s := survey.interval_s:
        step_s = survey.step_s
        hints.append(
            f"--step {step_s} suits pings {apart_s:g} s apart, "
            f"and predicts {step_s * PATH_POINTS} s ahead."
        )
    if times.saw_local_times and not options.timezone:
        hints.append("Times with no offset are read as UTC. If they are local, give --timezone.")
        delay_s = (survey.quantiles("delay_s", 0.5) or [0])[0]
        if 1500 < delay_s < 13 * 3600:
            hints.append(f"They are {delay_s / 3600:.1f} h behind their records' timestamps.")
    if times.date_order and not options.date_order:
        hints.append(
            f"Dates are read as with --date-order {times.date_order}: no other order fits."
        )
    if (ratio := survey.quantiles("speed_ratio", 0.5)) and ratio[0] > 0:
        # What a reported 1 is worth in m/s, going by the distances covered.
        worth = METRES_PER_SECOND[speed_unit] / ratio[0]
        unit = min(METRES_PER_SECOND, key=lambda u: abs(np.log(METRES_PER_SECOND[u] / worth)))
        if not 0.7 < ratio[0] < 1.4 and unit != speed_unit:
            hints.append(f"Speeds are read as {speed_unit}, but fit --speed-unit {unit}.")
    if survey.tally.accepted and not survey.has_occupancy:
        hints.append("There is no occupancy, so trips end at stops. --occupied-field names one.")
    return ["", *hints] if hints else []
