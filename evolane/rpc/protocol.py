"""What both ends of a connection must agree on."""

import grpc

from evolane.errors import BusyError, EvolaneError, InputError, NotFoundError, UnreachableError

MAX_MESSAGE_BYTES = 256 * 2**20
KEEPALIVE_MS = 30_000

SHARED_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]

STATUS_OF: dict[type[EvolaneError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    BusyError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    UnreachableError: grpc.StatusCode.UNAVAILABLE,
    EvolaneError: grpc.StatusCode.FAILED_PRECONDITION,
}
