import argparse

from evolane.jobs.service import TrainingService
from evolane.rpc.server import Servicer
from evolane.rpc.service import add_job_options, run_service, service_parser
from evolane_evolver.admission import EvolutionJobs


def build(options: argparse.Namespace) -> list[Servicer]:
    jobs = EvolutionJobs(options.env, options.env_replicas)
    return [TrainingService(options.runs, jobs, options.max_runs)]


parser = service_parser("evolver")
add_job_options(parser)
run_service(parser, build)
