"""The vision service with and without batching, and against bare ONNX Runtime.

    python -m benchmarks.serving [ENCODER.onnx]

First the clients share all cores with the server, so their cost counts against it. Then they have
one half of the cores, and the server or bare ONNX Runtime has the other.
"""

import asyncio
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import numpy as np
import psutil

from evolane.children import start_child
from evolane.cores import allowed_cores
from evolane.rpc.arrays import put_array, to_message
from evolane.rpc.protocol import SHARED_OPTIONS
from evolane.spec.load import DEFAULT_ENCODER
from evolane.v1.vision_pb2 import EncodeRequest
from evolane_env.engines.lanes import LanesEngine
from evolane_vision.serving.batcher import BatchLimits
from evolane_vision.serving.model import Model
from evolane_vision.serving.runtime import CPU, Runtime

SECONDS = 4
FULL = BatchLimits().frames


def walker_frames(count):
    engine, worlds = LanesEngine(count), np.arange(count)
    engine.reset(worlds, range(count))
    for actions in np.random.default_rng(0).uniform(-1, 1, (30, count, 4)):
        engine.step(actions.astype(np.float32))
    return engine.frames(worlds, np.full(count, 30))


@contextmanager
def on_cores(cores):
    """New threads and processes inherit it."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@contextmanager
def server(cores, *options):
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/vision"
        arguments = ["--listen", address, "--metrics-port", 0, "--device", "cpu", *options]
        with on_cores(cores):
            child = start_child("evolane_vision", arguments)
        with child:
            child.stdout.readline()
            try:
                yield address, psutil.Process(child.pid)
            finally:
                child.kill()


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


async def load(address, process, content, model, frames, clients):
    """Frames/s, and a line with the latencies and the server's own cost."""
    memory = to_message(np.zeros((len(frames), model.memory_bytes), np.uint8))
    request = EncodeRequest(model=model.digest, memory=memory)
    put_array(request.frames, frames, packed=True)
    payload, latencies = request.SerializeToString(), []
    request.onnx = content
    async with grpc.aio.insecure_channel(address, SHARED_OPTIONS) as channel:
        await channel.unary_unary("/evolane.v1.Vision/Encode")(request.SerializeToString())
        started, cpu = time.perf_counter(), cpu_seconds(process)

        async def client():
            stream = channel.stream_stream("/evolane.v1.Vision/EncodeStream")()
            while (sent := time.perf_counter()) < started + SECONDS:
                await stream.write(payload)
                await stream.read()
                latencies.append(time.perf_counter() - sent)

        await asyncio.gather(*(client() for _ in range(clients)))
        total = len(latencies) * len(frames)
        rate, cost = total / (time.perf_counter() - started), (cpu_seconds(process) - cpu) / total
    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
    return (
        rate,
        f"{rate:,.0f} frames/s, p50 {p50:.1f} ms, p99 {p99:.1f} ms, "
        f"server {cost * 1e6:.0f} µs a frame",
    )


def bare_rate(run, frames):
    def work(_):
        count, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < SECONDS:
            run()
            count += frames
        return count / elapsed

    with ThreadPoolExecutor(allowed_cores()) as pool:
        return sum(pool.map(work, range(allowed_cores())))


def compare(content, cores, client_cores):
    model, frames = Model(content, Runtime(CPU)), walker_frames(FULL)

    def measure(served, count, clients):
        for thread in psutil.Process().threads():  # gRPC's own threads outlive a channel
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, client_cores)
        return asyncio.run(load(*served, content, model, frames[:count], clients))

    with server(cores, "--max-batch", 1, "--max-wait-ms", 0) as unbatched:
        alone, line = measure(unbatched, 1, 16)
        print(f"  16 clients, one frame each, no batching: {line}")
    with server(cores) as served:
        merged, line = measure(served, 1, 16)
        print(f"  16 clients, one frame each, batching:    {line}: {merged / alone:.2f}x")
        full, line = measure(served, FULL, 4)
        print(f"  4 clients, {FULL} frames each: {line}")
        before = cpu_seconds(served[1])
        time.sleep(SECONDS)
        print(f"  idle: {(cpu_seconds(served[1]) - before) / SECONDS:.1%} of a core")

    windows = np.repeat(model.embed(frames)[:, None], model.frame_count, axis=1)
    stacks = np.repeat(frames[:, None], model.frame_count, axis=1)
    session = Runtime(CPU).session(content)
    for name, run in {
        "the same work": lambda: (model.embed(frames), model.combine(windows)),
        "the whole file": lambda: session.run(None, {"frames": stacks}),
    }.items():
        with on_cores(cores):
            bare = bare_rate(run, FULL)
        print(f"  bare ONNX Runtime, {name}: {bare:,.0f} frames/s; served: {full / bare:.0%}")


def main(path):
    cores = sorted(os.sched_getaffinity(0))
    print("server and clients on the same cores")
    compare(path.read_bytes(), cores, cores)
    if half := len(cores) // 2:
        print("server and clients on separate halves")
        compare(path.read_bytes(), cores[:half], cores[half:])


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_ENCODER)
