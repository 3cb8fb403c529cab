"""The vision service with and without batching, and against bare ONNX Runtime.

    python -m benchmarks.serving [ENCODER.onnx]

The clients share the machine's cores with the server, so their cost counts against it.
"""

import asyncio
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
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
def server(*options):
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/vision"
        arguments = ["--listen", address, "--metrics-port", 0, "--device", "cpu", *options]
        with start_child("evolane_vision", arguments) as child:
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


def main(path):
    content = path.read_bytes()
    model, frames = Model(content, Runtime(CPU)), walker_frames(FULL)
    with server("--max-batch", 1, "--max-wait-ms", 0) as unbatched:
        alone, line = asyncio.run(load(*unbatched, content, model, frames[:1], 16))
        print(f"16 clients, one frame each, no batching: {line}")
    with server() as (address, process):
        merged, line = asyncio.run(load(address, process, content, model, frames[:1], 16))
        print(f"16 clients, one frame each, batching:    {line}: {merged / alone:.2f}x")
        served, line = asyncio.run(
            load(address, process, content, model, frames, 2 * allowed_cores())
        )
        print(f"full requests of {FULL} frames: {line}")
        before = cpu_seconds(process)
        time.sleep(SECONDS)
        print(f"idle: {(cpu_seconds(process) - before) / SECONDS:.1%} of a core")

    windows = np.repeat(model.embed(frames)[:, None], model.frame_count, axis=1)
    bare = bare_rate(lambda: (model.embed(frames), model.combine(windows)), FULL)
    print(f"bare ONNX Runtime, the same work: {bare:,.0f} frames/s; served: {served / bare:.0%}")
    session, stacks = (
        Runtime(CPU).session(content),
        np.repeat(frames[:, None], model.frame_count, axis=1),
    )
    bare = bare_rate(lambda: session.run(None, {"frames": stacks}), FULL)
    print(f"bare ONNX Runtime, the whole file: {bare:,.0f} frames/s; served: {served / bare:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_ENCODER)
