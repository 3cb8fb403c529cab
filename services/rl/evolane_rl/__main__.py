import argparse

from evolane.devices import torch_device
from evolane.jobs.service import TrainingService
from evolane.rpc.server import Servicer
from evolane.rpc.service import add_device_option, add_job_options, run_service, service_parser
from evolane_rl.admission import LearningJobs


def build(options: argparse.Namespace) -> list[Servicer]:
    if options.device == "cuda":  # otherwise only the runs' processes load torch
        torch_device(options.device)
    settings = {"device": options.device, "threads": options.threads}
    jobs = LearningJobs(options.env, options.env_replicas, **settings)
    return [TrainingService(options.runs, jobs, options.max_runs)]


parser = service_parser("rl")
add_job_options(parser)
add_device_option(parser)
run_service(parser, build)
