import argparse

from evolane.jobs.service import TrainingService
from evolane.rpc.server import Servicer
from evolane.rpc.service import (
    add_device_option,
    add_job_options,
    positive,
    run_service,
    service_parser,
)
from evolane_vision.admission import EncoderJobs
from evolane_vision.serving.batcher import Batcher, BatchLimits
from evolane_vision.serving.cache import ModelCache
from evolane_vision.serving.runtime import choose_runtime
from evolane_vision.serving.service import VisionService


def build(options: argparse.Namespace) -> list[Servicer]:
    limits = BatchLimits(options.max_batch, options.max_wait_ms / 1000, options.max_queue)
    runtime = choose_runtime(options.device, limits.frames)
    vision = VisionService(ModelCache(runtime), Batcher(limits, options.threads))
    jobs = EncoderJobs(options, runtime)
    return [vision, TrainingService(options.runs, jobs, options.max_runs)]


parser = service_parser("vision")
add_job_options(parser)
add_device_option(parser)
defaults = BatchLimits()
parser.add_argument("--max-batch", type=positive, default=defaults.frames, help="frames a batch")
parser.add_argument(
    "--max-wait-ms", type=float, default=defaults.wait * 1000, help="wait for a batch to fill"
)
parser.add_argument("--max-queue", type=positive, default=defaults.queued, help="waiting frames")
run_service(parser, build)
