"""The model on the CPU and on a GPU, with no broker. KERAS_BACKEND=jax takes JAX for TensorFlow."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from timeit import repeat

import numpy as np

from benchmarks.speed.bench import Bench, nextfix, print_table
from benchmarks.speed.workload import check_answered
from nextfix.blocks import Block, Forecast
from nextfix.models.folder import load_model, read_manifest
from nextfix.stages.predict import predict
from nextfix.stages.resample import Resampler

AGREEMENT_M = 0.1


@dataclass(frozen=True)
class Served:
    device: str
    windows_a_second: float
    forecast: Forecast


def serve(folder: Path, device: str, block: Block) -> Served:
    model = load_model(read_manifest(folder), device, destinations=False)
    [block] = predict(model, [block])
    check_answered(int((block.forecast.fallback == 0).sum()), len(block.windows))
    seconds = min(repeat(lambda: predict(model, [block]), number=1, repeat=3))
    return Served(model.device, len(block.windows) / seconds, block.forecast)


def training_s(bench: Bench, device: str) -> float:
    started, out = time.monotonic(), bench.scratch / f"on-{device}"
    options = ("--quick", "--no-destinations", "--device", device, "--out", out)
    nextfix("train", bench.workload.file, *options)
    return time.monotonic() - started


def run(bench: Bench) -> None:
    workload = bench.workload
    block = Resampler(workload.manifest.settings).process(workload.fleet(bench.scaled(10_000), 20))
    # A process keeps the device that it first chose, so each gets a new one.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        served = [fresh.submit(serve, workload.folder, "auto", block).result()]
        if served[0].device == "gpu":
            served.insert(0, fresh.submit(serve, workload.folder, "cpu", block).result())
    print_table(
        f"Devices, with Keras on {os.environ.get('KERAS_BACKEND', 'tensorflow')}",
        ["Device", "Windows a second", "`train --quick`, seconds"],
        (
            [s.device.upper(), f"{s.windows_a_second:,.0f}", f"{training_s(bench, s.device):.0f}"]
            for s in served
        ),
    )
    if len(served) == 1:
        print("\nThere is no GPU, so none was measured.")
        return
    cpu, gpu = (s.forecast for s in served)
    apart_m = max(
        np.abs(cpu.offsets - gpu.offsets).max(), np.abs(cpu.radius_m - gpu.radius_m).max()
    )
    assert apart_m < AGREEMENT_M, f"the devices' predictions are up to {apart_m:.2f} m apart"
    print(f"\nThe devices' predictions are at most {apart_m:.3f} m apart.")
