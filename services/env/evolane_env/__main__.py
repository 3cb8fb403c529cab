import argparse

from evolane.rpc.server import Servicer
from evolane.rpc.service import run_service, service_parser


def build(options: argparse.Namespace) -> list[Servicer]:
    # Imported late, so that the process already follows its parent while Numba loads.
    from evolane_env.kernels.jit import is_cached
    from evolane_env.service import EnvService, warm_up

    if not is_cached():
        print("compiling the engine, which happens once and takes about half a minute", flush=True)
    warm_up()
    return [EnvService(options.threads, options.vision)]


parser = service_parser("env")
parser.add_argument("--vision", default="", help="the vision service, for encoder input")
run_service(parser, build)
