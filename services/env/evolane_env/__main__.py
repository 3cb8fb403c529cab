import argparse
import importlib
import sys
from pathlib import Path

from evolane.errors import InputError
from evolane.rpc.server import Servicer
from evolane.rpc.service import run_service, service_parser


def import_users_module(name: str) -> None:
    """A module's name, or a file's. Its folder comes last, so that it shadows no library."""
    is_file = name.endswith(".py")
    sys.path.append(str(Path(name).resolve().parent if is_file else Path.cwd()))
    try:
        importlib.import_module(Path(name).stem if is_file else name)
    except Exception as error:
        raise InputError(f"cannot import {name}: {type(error).__name__}: {error}") from error


def build(options: argparse.Namespace) -> list[Servicer]:
    for name in options.imports:
        import_users_module(name)
    # Imported late, so that the process already follows its parent while Numba loads.
    from evolane_env.kernels.jit import is_cached
    from evolane_env.service import EnvService, warm_up

    if not is_cached():
        print("compiling the engine, which happens once and takes about half a minute", flush=True)
    warm_up()
    return [EnvService(options.threads, options.vision)]


parser = service_parser("env")
parser.add_argument("--vision", default="", help="the vision service, for encoder input")
parser.add_argument(
    "--import",
    dest="imports",
    metavar="MODULE",
    action="append",
    default=[],
    help="a module or .py file that registers Gymnasium environments; repeatable",
)
run_service(parser, build)
