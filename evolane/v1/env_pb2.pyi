from evolane.v1 import array_pb2 as _array_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Task(_message.Message):
    __slots__ = ("name", "input", "reward", "engine", "max_steps", "stall_steps", "sparse_start", "fall_penalty", "observation_noise", "encoder_onnx", "car", "track_csv", "effort_weight")
    class Car(_message.Message):
        __slots__ = ("track", "scale", "brakes", "rays", "ray_length", "start", "laps", "drop_below", "drop_after_steps")
        TRACK_FIELD_NUMBER: _ClassVar[int]
        SCALE_FIELD_NUMBER: _ClassVar[int]
        BRAKES_FIELD_NUMBER: _ClassVar[int]
        RAYS_FIELD_NUMBER: _ClassVar[int]
        RAY_LENGTH_FIELD_NUMBER: _ClassVar[int]
        START_FIELD_NUMBER: _ClassVar[int]
        LAPS_FIELD_NUMBER: _ClassVar[int]
        DROP_BELOW_FIELD_NUMBER: _ClassVar[int]
        DROP_AFTER_STEPS_FIELD_NUMBER: _ClassVar[int]
        track: str
        scale: float
        brakes: bool
        rays: _containers.RepeatedScalarFieldContainer[float]
        ray_length: float
        start: str
        laps: int
        drop_below: float
        drop_after_steps: int
        def __init__(self, track: _Optional[str] = ..., scale: _Optional[float] = ..., brakes: _Optional[bool] = ..., rays: _Optional[_Iterable[float]] = ..., ray_length: _Optional[float] = ..., start: _Optional[str] = ..., laps: _Optional[int] = ..., drop_below: _Optional[float] = ..., drop_after_steps: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
    STALL_STEPS_FIELD_NUMBER: _ClassVar[int]
    SPARSE_START_FIELD_NUMBER: _ClassVar[int]
    FALL_PENALTY_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_NOISE_FIELD_NUMBER: _ClassVar[int]
    ENCODER_ONNX_FIELD_NUMBER: _ClassVar[int]
    CAR_FIELD_NUMBER: _ClassVar[int]
    TRACK_CSV_FIELD_NUMBER: _ClassVar[int]
    EFFORT_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    name: str
    input: str
    reward: str
    engine: str
    max_steps: int
    stall_steps: int
    sparse_start: float
    fall_penalty: float
    observation_noise: float
    encoder_onnx: bytes
    car: Task.Car
    track_csv: bytes
    effort_weight: float
    def __init__(self, name: _Optional[str] = ..., input: _Optional[str] = ..., reward: _Optional[str] = ..., engine: _Optional[str] = ..., max_steps: _Optional[int] = ..., stall_steps: _Optional[int] = ..., sparse_start: _Optional[float] = ..., fall_penalty: _Optional[float] = ..., observation_noise: _Optional[float] = ..., encoder_onnx: _Optional[bytes] = ..., car: _Optional[_Union[Task.Car, _Mapping]] = ..., track_csv: _Optional[bytes] = ..., effort_weight: _Optional[float] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("task",)
    TASK_FIELD_NUMBER: _ClassVar[int]
    task: Task
    def __init__(self, task: _Optional[_Union[Task, _Mapping]] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("observation_shape", "action_size", "input_shift", "input_scale", "encoder_provider", "observation_low", "observation_high", "versions", "action_low", "action_high", "first_choice", "can_film")
    class VersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    OBSERVATION_SHAPE_FIELD_NUMBER: _ClassVar[int]
    ACTION_SIZE_FIELD_NUMBER: _ClassVar[int]
    INPUT_SHIFT_FIELD_NUMBER: _ClassVar[int]
    INPUT_SCALE_FIELD_NUMBER: _ClassVar[int]
    ENCODER_PROVIDER_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_LOW_FIELD_NUMBER: _ClassVar[int]
    OBSERVATION_HIGH_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    ACTION_LOW_FIELD_NUMBER: _ClassVar[int]
    ACTION_HIGH_FIELD_NUMBER: _ClassVar[int]
    FIRST_CHOICE_FIELD_NUMBER: _ClassVar[int]
    CAN_FILM_FIELD_NUMBER: _ClassVar[int]
    observation_shape: _containers.RepeatedScalarFieldContainer[int]
    action_size: int
    input_shift: _array_pb2.Array
    input_scale: _array_pb2.Array
    encoder_provider: str
    observation_low: _array_pb2.Array
    observation_high: _array_pb2.Array
    versions: _containers.ScalarMap[str, str]
    action_low: _array_pb2.Array
    action_high: _array_pb2.Array
    first_choice: int
    can_film: bool
    def __init__(self, observation_shape: _Optional[_Iterable[int]] = ..., action_size: _Optional[int] = ..., input_shift: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., input_scale: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., encoder_provider: _Optional[str] = ..., observation_low: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., observation_high: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., versions: _Optional[_Mapping[str, str]] = ..., action_low: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., action_high: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., first_choice: _Optional[int] = ..., can_film: _Optional[bool] = ...) -> None: ...

class RolloutRequest(_message.Message):
    __slots__ = ("task", "policies", "seeds", "action_noise", "record_sensors", "record_frames", "record_video", "paired", "record_trace")
    class PoliciesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _array_pb2.Array
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
    TASK_FIELD_NUMBER: _ClassVar[int]
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    ACTION_NOISE_FIELD_NUMBER: _ClassVar[int]
    RECORD_SENSORS_FIELD_NUMBER: _ClassVar[int]
    RECORD_FRAMES_FIELD_NUMBER: _ClassVar[int]
    RECORD_VIDEO_FIELD_NUMBER: _ClassVar[int]
    PAIRED_FIELD_NUMBER: _ClassVar[int]
    RECORD_TRACE_FIELD_NUMBER: _ClassVar[int]
    task: Task
    policies: _containers.MessageMap[str, _array_pb2.Array]
    seeds: _containers.RepeatedScalarFieldContainer[int]
    action_noise: float
    record_sensors: bool
    record_frames: bool
    record_video: bool
    paired: bool
    record_trace: bool
    def __init__(self, task: _Optional[_Union[Task, _Mapping]] = ..., policies: _Optional[_Mapping[str, _array_pb2.Array]] = ..., seeds: _Optional[_Iterable[int]] = ..., action_noise: _Optional[float] = ..., record_sensors: _Optional[bool] = ..., record_frames: _Optional[bool] = ..., record_video: _Optional[bool] = ..., paired: _Optional[bool] = ..., record_trace: _Optional[bool] = ...) -> None: ...

class Episode(_message.Message):
    __slots__ = ("policy", "seed", "score", "dense_return", "steps", "ending", "sensors", "frames", "video", "laps", "lap_seconds", "trace")
    POLICY_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    DENSE_RETURN_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    SENSORS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    VIDEO_FIELD_NUMBER: _ClassVar[int]
    LAPS_FIELD_NUMBER: _ClassVar[int]
    LAP_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    policy: int
    seed: int
    score: float
    dense_return: float
    steps: int
    ending: str
    sensors: _array_pb2.Array
    frames: _array_pb2.Array
    video: bytes
    laps: int
    lap_seconds: _containers.RepeatedScalarFieldContainer[float]
    trace: _array_pb2.Array
    def __init__(self, policy: _Optional[int] = ..., seed: _Optional[int] = ..., score: _Optional[float] = ..., dense_return: _Optional[float] = ..., steps: _Optional[int] = ..., ending: _Optional[str] = ..., sensors: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., frames: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., video: _Optional[bytes] = ..., laps: _Optional[int] = ..., lap_seconds: _Optional[_Iterable[float]] = ..., trace: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...

class RolloutResponse(_message.Message):
    __slots__ = ("episodes",)
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    episodes: _containers.RepeatedCompositeFieldContainer[Episode]
    def __init__(self, episodes: _Optional[_Iterable[_Union[Episode, _Mapping]]] = ...) -> None: ...

class StepRequest(_message.Message):
    __slots__ = ("reset", "actions")
    class Reset(_message.Message):
        __slots__ = ("task", "worlds", "seed")
        TASK_FIELD_NUMBER: _ClassVar[int]
        WORLDS_FIELD_NUMBER: _ClassVar[int]
        SEED_FIELD_NUMBER: _ClassVar[int]
        task: Task
        worlds: int
        seed: int
        def __init__(self, task: _Optional[_Union[Task, _Mapping]] = ..., worlds: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...
    RESET_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    reset: StepRequest.Reset
    actions: _array_pb2.Array
    def __init__(self, reset: _Optional[_Union[StepRequest.Reset, _Mapping]] = ..., actions: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...

class StepResponse(_message.Message):
    __slots__ = ("observations", "rewards", "terminated", "truncated", "final_observations", "episodes")
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    TERMINATED_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    FINAL_OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    observations: _array_pb2.Array
    rewards: _array_pb2.Array
    terminated: _array_pb2.Array
    truncated: _array_pb2.Array
    final_observations: _array_pb2.Array
    episodes: _containers.RepeatedCompositeFieldContainer[Episode]
    def __init__(self, observations: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., rewards: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., terminated: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., truncated: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., final_observations: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., episodes: _Optional[_Iterable[_Union[Episode, _Mapping]]] = ...) -> None: ...
