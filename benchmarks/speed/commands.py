"""The commands and the kinds of model, on a small input and on one a hundred times larger."""

import io
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

from benchmarks.speed.bench import Bench, nextfix, print_table
from nextfix.models.folder import load_model, read_manifest
from nextfix.offline import predict_files
from nextfix.settings import DEAD_RECKONING, KINDS
from nextfix.sources.files import Files
from nextfix.sources.options import FileOptions
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler
from nextfix_services.cli import main
from nextfix_services.tools.simulation import write_parquet

ROUNDS = 100


def cpu_s(work: Callable[..., object], *arguments: object) -> float:
    """Of this process and of the children that end meanwhile."""

    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    work(*arguments)
    return used() - before


def in_process(*arguments: object) -> None:
    """A command without the start of Python and its imports."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        main(list(map(str, arguments)), standalone_mode=False)


def answers() -> Iterator[list[str]]:
    for line, status in (("--help", 0), ("run --help", 0), ("run --step soon", 2)):
        call = partial(nextfix, *line.split(), status=status)
        yield [f"`nextfix {line}`", f"{median(repeat(call, number=1, repeat=7)):.2f}"]


def predictions(bench: Bench, file: Path, pings: int) -> Iterator[list[str]]:
    workload, out = bench.workload, bench.scratch / "predicted"
    command = ("predict", workload.folder, file, "--out", out, "--no-destinations")
    yield ["The whole command", f"{pings / cpu_s(nextfix, *command):,.0f}"]
    serve = partial(predict_files, workload.model)
    serve(Files([bench.scratch / "small.parquet"], FileOptions()), out)
    yield ["Without start-up", f"{pings / cpu_s(serve, Files([file], FileOptions()), out):,.0f}"]


def growth(name: str, small_s: float, large_s: float) -> list[str]:
    return [name, f"{small_s:.3f}", f"{large_s:.3f}", f"{large_s / small_s:.1f}"]


def commands(bench: Bench, files: list[Path]) -> Iterator[list[str]]:
    lines = {
        "inspect": [],
        "replay": ["--speed", 0, "--bootstrap", bench.broker.bootstrap],
        f"evaluate {bench.workload.folder}": [],
        "train": ["--quick", "--out", bench.scratch / KINDS[0]],
    }
    for line, options in lines.items():
        command = partial(in_process, *line.split(maxsplit=1), *options)
        if line != "train":
            command(files[0])  # for its imports
        yield growth(f"`{line.split()[0]}`", *(cpu_s(command, file) for file in files))


def kinds(bench: Bench, small_file: Path, vehicles: int) -> Iterator[list[str]]:
    workload, folders = bench.workload, {DEAD_RECKONING: DEAD_RECKONING}
    step_s = workload.manifest.settings.step_s
    folders[workload.manifest.kind] = workload.folder
    for kind in KINDS:
        if kind not in folders:
            folders[kind] = bench.scratch / kind
            options = ("--quick", "--no-destinations", "--kind", kind, "--step", step_s)
            in_process("train", small_file, *options, "--out", folders[kind])
    fleets = [workload.fleet(size, 20) for size in (vehicles, 100 * vehicles)]
    blocks = [Resampler(workload.manifest.settings).process(fleet) for fleet in fleets]
    for kind, folder in folders.items():
        model = load_model(read_manifest(folder, step_s), "cpu", destinations=False)
        predict(model, blocks[:1])
        yield growth(kind, *(cpu_s(predict, model, [block]) for block in blocks))


def run(bench: Bench) -> None:
    print_table("Time to an answer", ["Command", "Seconds"], answers())

    vehicles = max(bench.scaled(100), 10)  # fewer are too few to train on
    small, large = vehicles * ROUNDS, 100 * vehicles * ROUNDS
    files = [
        write_parquet(bench.workload.fleet(size // ROUNDS, ROUNDS), bench.scratch / name)
        for name, size in (("small.parquet", small), ("large.parquet", large))
    ]
    header = ["", "Pings a CPU-second"]
    print_table(f"`predict` on {large:,} pings", header, predictions(bench, files[1], large))
    header = ["Command", f"{small:,} pings", f"{large:,} pings", "Growth"]
    print_table("CPU seconds of each command, without imports", header, commands(bench, files))
    header = ["Kind", f"{vehicles * 20:,} windows", f"{vehicles * 2000:,} windows", "Growth"]
    print_table("CPU seconds to route and predict", header, kinds(bench, files[0], vehicles))
