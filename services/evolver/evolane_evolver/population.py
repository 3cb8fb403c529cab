"""What the ask/tell loop needs of an algorithm."""

from collections.abc import Sequence
from typing import Any, Protocol

from evolane.files import Arrays
from evolane.policy.format import Policy


class Population(Protocol):
    generation: int
    age: int  # the generations of this line of descent, which begins anew with each scout

    def __len__(self) -> int:
        """0 once it is extinct."""

    def begin(self, seed: int) -> None: ...

    def begin_again(self) -> None:
        """As the next scout: from nothing, with the random numbers that follow."""

    def ask(self) -> list[Policy]:
        """Changes nothing, so a generation that is cut short can be dropped."""

    def tell(self, fitness: Sequence[float]) -> None: ...

    def history_columns(self) -> dict[str, Any]: ...

    def lineage(self) -> Arrays:
        """A copy of what it has learned, for `take_up`."""

    def take_up(self, lineage: Arrays) -> None: ...

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """All that `restore` needs to go on exactly."""

    def restore(self, header: dict[str, Any], arrays: Arrays) -> None: ...
