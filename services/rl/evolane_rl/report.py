"""RL's part of a run's `report.html`."""

from evolane.report import Section
from evolane.report.run import Rows, curves
from evolane.spec.run import RunSpec


def learning_sections(spec: RunSpec, rows: Rows) -> list[Section]:
    lines = {"screening_score": "current policy", "validation_score": "champion"}
    note = (
        f"Without exploration, under the task's own reward: the mean of "
        f"{spec.rl.screening_episodes} new episodes after each interval, unsmoothed, "
        "and the champion's on validation seeds."
    )
    sections = [Section("Learning", note, curves(rows, "training_steps", lines, "score"))]
    lines = {"best_return": "best", "mean_return": "mean"}
    note = "With exploration, and with the spec's reward shaping."
    sections.append(
        Section("Training episodes", note, curves(rows, "training_steps", lines, "return"))
    )
    if spec.task.reward == "sparse":
        note = "What Gymnasium's reward would have paid in training. The learner never saw it."
        figure = curves(rows, "training_steps", {"mean_dense_return": "mean"}, "return")
        sections.append(Section("Dense return", note, figure))
    return sections
