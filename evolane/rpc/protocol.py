"""What both ends of a connection must agree on."""

import grpc

from evolane.errors import BusyError, EvolaneError, InputError, NotFoundError, UnreachableError

MAX_MESSAGE_BYTES = 256 * 2**20
KEEPALIVE_MS = 10_000
PORTS = {"env": 7101, "vision": 7102, "evolver": 7103, "rl": 7104}
# A busy `Rollout` says something this often. One that is silent for longer than that has hung.
HEARTBEAT_SECONDS = 1.0
SILENCE_SECONDS = 30.0

SHARED_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Notice a peer that froze, or whose machine went away, without closing its connection.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", 2 * KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", 2 * KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
]

STATUS_OF: dict[type[EvolaneError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    NotFoundError: grpc.StatusCode.NOT_FOUND,
    BusyError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    UnreachableError: grpc.StatusCode.UNAVAILABLE,
    EvolaneError: grpc.StatusCode.FAILED_PRECONDITION,
}
