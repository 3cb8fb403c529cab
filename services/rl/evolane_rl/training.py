"""The library's own loop, with champions, stop rules, history and checkpoints around it."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from evolane import seeds, store
from evolane.errors import StoppedError, UnreachableError
from evolane.files import opened_archive, prefixed, section, write_file
from evolane.policy.format import Policy, encode_policies, pack, unpack
from evolane.rollouts import Rollouts
from evolane.spec.run import RunSpec
from evolane.training.champions import Arena, Challenge, challenge
from evolane.training.checkpoints import save_checkpoint, whole_checkpoint
from evolane.training.totals import Totals, meets_lap_criterion
from evolane_rl.export import model_to_encoder, model_to_policy
from evolane_rl.models import HORIZON, build_model, library_seed
from evolane_rl.state import model_state, restore_model
from evolane_rl.vec_env import EvolaneVecEnv

_CHECKPOINT_SECONDS = 15.0
_CHECKPOINT_SHARE = 0.03  # of the time, at most: a buffer of frames takes long to write


@dataclass
class _Totals(Totals):
    intervals: int = 0
    stepping_seconds: float = 0.0
    lost_streams: int = 0


@dataclass(frozen=True)
class _Interval:
    """One whose policy is being validated, while training goes on."""

    row: dict[str, Any]
    encoder: bytes
    arena: Arena
    outcome: Future[Challenge]


class _EndError(Exception):
    """Leaves the library's loop between two steps."""


class Training(BaseCallback):
    def __init__(
        self, folder: Path, spec: RunSpec, env: EvolaneVecEnv, rollouts: Rollouts, device: str
    ) -> None:
        super().__init__()
        self._folder, self._spec, self._env, self._rollouts = folder, spec, env, rollouts
        self.learner = build_model(spec, env, device)
        self.totals = _Totals()
        self.champions: list[Policy] = []
        self.champion_encoder = b""
        if checkpoint := whole_checkpoint(folder):
            self._restore(checkpoint)
        self.history = store.History(folder, self.totals.intervals)
        steps = self.totals.training_steps = self._interval_start = self.learner.num_timesteps
        self.learner.set_random_seed(library_seed(spec.seed, steps))
        env.seed(seeds.training(spec.seed, steps, 1)[0])
        self._validator = ThreadPoolExecutor(1)
        self._pending: _Interval | None = None
        self._last_laps = 0
        self._ended: list[dict[str, Any]] = []  # the training episodes of this interval

    def run(self, interrupted: Callable[[], bool], on_progress: Callable[[], None]) -> str:
        """Learn until a stop rule holds, and return its name."""
        self._interrupted, self._on_progress = interrupted, on_progress
        self._started = time.monotonic() - self.totals.train_seconds
        self._next_checkpoint = time.monotonic() + _CHECKPOINT_SECONDS
        board = TensorBoardOutputFormat(str(self._folder))
        self.learner.set_logger(Logger(None, [board]))
        try:
            if not self._reason_to_stop():
                self._learn()
            status = self._reason_to_stop()
        except StoppedError:
            status = "interrupted"
        except UnreachableError:  # no env replica came back, but the learner is sound
            self._save()
            raise
        finally:
            board.close()
        self._save()
        return status

    def _learn(self) -> None:
        try:
            self.learner.learn(
                HORIZON - self.learner.num_timesteps,
                self,
                log_interval=None,  # type: ignore[arg-type]
                reset_num_timesteps=False,
            )
        except _EndError:
            self._settle()
            spent = self._budget_is_spent()
            if not self.champions or (spent and self.num_timesteps > self._interval_start):
                self._end_interval()
                self._settle()
        finally:
            self._read_clocks()

    def _reason_to_stop(self) -> str:
        return self.totals.reason_to_stop(self._spec.stop, self.totals.intervals)

    def _budget_is_spent(self) -> bool:
        stop = self._spec.stop
        return bool(self.totals.spent(stop)) or self.totals.is_out_of_time(stop)

    def _read_clocks(self) -> None:
        totals, env = self.totals, self._env
        totals.train_seconds = time.monotonic() - self._started
        totals.stepping_seconds += env.waited_seconds
        totals.lost_streams += env.lost_streams
        env.waited_seconds, env.lost_streams = 0.0, 0

    def _on_step(self) -> bool:
        infos = self.locals["infos"]
        ended = [infos[world] for world in np.flatnonzero(self.locals["dones"])]
        whole = [
            {"score": info["episode"]["r"], "dense_return": info["dense_return"]}
            for info in ended
            if "episode" in info
        ]
        self._ended += whole
        self.totals.book_training([episode["score"] for episode in whole])
        self.totals.training_steps = self.num_timesteps
        self.totals.env_steps += len(infos)
        self.totals.episodes += len(ended)
        if ended and self.totals.trained is None:
            laps = [self._last_laps, *(info.get("laps", 0) for info in ended)]
            self._last_laps = laps[-1]
            if meets_lap_criterion(laps):
                self._read_clocks()
                self.totals.mark_trained(
                    self.totals.intervals + 1 + bool(self._pending), self.num_timesteps
                )
        return True

    def _on_rollout_start(self) -> None:
        """The last steps have been stored and learned from, so the state is whole."""
        self._read_clocks()
        self._on_progress()
        if self._interrupted():
            raise StoppedError
        if self._budget_is_spent():
            raise _EndError
        length = self._spec.rl.interval_steps
        if self.num_timesteps // length > self._interval_start // length:
            # Waiting here, and not when it happens to be ready, keeps a run repeatable.
            self._settle()
            if self._reason_to_stop():
                raise _EndError
            self._end_interval()
            if self.totals.intervals + 1 >= self._spec.stop.generations:
                raise _EndError
        if (now := time.monotonic()) > self._next_checkpoint:
            self._save()
            pause = max(_CHECKPOINT_SECONDS, (time.monotonic() - now) / _CHECKPOINT_SHARE)
            self._next_checkpoint = time.monotonic() + pause

    def _end_interval(self) -> None:
        spec, totals, ended = self._spec, self.totals, self._ended
        policy = model_to_policy(self.learner)
        encoder = model_to_encoder(self.learner) if spec.learns_encoder else b""
        if encoder:
            self._rollouts.encoder = encoder
        number, arena = totals.intervals + 1, Arena(self._rollouts, self._interrupted)
        outcome = self._validator.submit(
            challenge, arena, spec.champion_task, spec.rl, [policy], number, totals.validation_score
        )

        def mean(key: str) -> float | None:
            return statistics.fmean(episode[key] for episode in ended) if ended else None

        row = {
            "generation": number,
            "training_steps": self.num_timesteps,
            "env_steps": totals.env_steps,
            "episodes": totals.episodes,
            "seconds": round(totals.train_seconds, 3),
            "training_episodes": len(ended),
            "best_return": max((episode["score"] for episode in ended), default=None),
            "mean_return": mean("score"),
            "mean_dense_return": mean("dense_return"),
        }
        self._pending = _Interval(row, encoder, arena, outcome)
        self._interval_start, self._ended = self.num_timesteps, []
        self.learner.dump_logs()

    def _settle(self) -> None:
        """Wait for the last interval's validation, and enter it."""
        interval, self._pending = self._pending, None
        if interval is None:
            return
        outcome, totals = interval.outcome.result(), self.totals
        if interval.encoder and outcome.winning_score is not None:
            self.champions.clear()  # they are of no use without their own encoders
            self.champion_encoder = interval.encoder
        outcome.settle(self.champions, totals)
        interval.arena.book(totals)
        totals.intervals += 1
        scores = {
            "screening_score": outcome.screening_score,
            "validation_score": totals.validation_score,
        }
        self.history.append(interval.row | scores)
        board = {
            "eval/mean_reward": outcome.screening_score,
            "eval/champion": totals.validation_score,
        }
        for output in self.logger.output_formats:
            output.write(board, dict.fromkeys(board, ()), interval.row["training_steps"])

    def _save(self) -> None:
        learner, arrays = model_state(self.learner)
        if self.champions:
            arrays |= prefixed("champions", pack(self.champions))
        arrays["champion_encoder"] = np.frombuffer(self.champion_encoder, np.uint8)
        self.history.sync()
        header = {"totals": asdict(self.totals), "learner": learner}
        save_checkpoint(self._folder, header, arrays)
        if self.champion_encoder:
            write_file(self._folder / store.ENCODER, self.champion_encoder)
        if self.champions:
            write_file(self._folder / store.CHAMPIONS, encode_policies(self.champions))

    def _restore(self, checkpoint: Path) -> None:
        with opened_archive(checkpoint) as (header, arrays):
            self.totals = _Totals(**header["totals"])
            restore_model(self.learner, header["learner"], arrays)
            self.champion_encoder = arrays["champion_encoder"].tobytes()
            if champions := section("champions", arrays):
                self.champions = unpack(champions)
