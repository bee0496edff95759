"""The result of `step_optim`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from onlinefc.forecasting import ForecastModel
from onlinefc.tuning.printing import aligned, at_bounds, describe_horizons, describe_parameters


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that was tried.

    Attributes:
        move: How it differs from the model that it was reached from, such as "drop noise".
        inputs: Its expressions, with the tuned values.
        score: On the rows that all candidates share. Infinite if it could not be fitted.
        converged: False if tuning stopped once it was clear that the model could not win.
        error: Why it could not be fitted.
    """

    move: str
    inputs: dict[str, str]
    score: float
    converged: bool
    error: str | None
    _forgetting: Any = field(repr=False)
    _full: ForecastModel = field(repr=False)

    @cached_property
    def model(self) -> ForecastModel:
        """The tuned model. If an expression is not valid, this raises its error."""
        return self._full.replace(inputs=self.inputs, forgetting=self._forgetting)


@dataclass(frozen=True, eq=False)
class SelectionStep:
    """A model on the path, and the moves that were tried from it.

    Where the path begins with no inputs, the first step's candidates begin with each single one.
    """

    chosen: Candidate
    candidates: list[Candidate]

    @property
    def move(self) -> str:
        return self.chosen.move

    @property
    def model(self) -> ForecastModel:
        return self.chosen.model

    @property
    def score(self) -> float:
        return self.chosen.score

    def __repr__(self) -> str:
        return f"<Step: {self.move}, score {self.score:.6g}, {len(self.candidates)} candidates>"


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The best model and the path to it.

    Attributes:
        steps: The path. The first is the start, or from no inputs the best single one.
        score: With the default options, that of `model.fit(data, score_period)`.
        cached: Whether the whole result was read from the cache.
        shared: The share of the score period that all candidates could forecast.
    """

    steps: list[SelectionStep]
    score: float
    cached: bool
    shared: float
    _opening: int
    """How many of the first step's candidates were tried from no inputs."""
    _subset: list[int]

    @property
    def model(self) -> ForecastModel:
        return self.steps[-1].model

    @property
    def at_bounds(self) -> dict[str, str]:
        """The parameters that stopped on a bound, and which bound."""
        return at_bounds(self.model)

    def to_frame(self) -> pd.DataFrame:
        """A row for each step."""
        rows = [
            (s.move, s.score, len(s.candidates), ", ".join(s.chosen.inputs)) for s in self.steps
        ]
        return pd.DataFrame(rows, columns=["move", "score", "tried", "inputs"]).rename_axis("step")

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A row for each model that was tried, under the step that it competed to be."""
        moves = [step.move for step in self.steps]
        rows = [
            (i, c.move, c.score, [c.move] == moves[i : i + 1], c.converged, c.error, c.inputs)
            for i, rivals in enumerate(self._rounds)
            for c in rivals
        ]
        columns = ["step", "move", "score", "chosen", "converged", "error", "inputs"]
        table = pd.DataFrame(rows, columns=columns)
        return table.assign(inputs=table["inputs"].map(", ".join))

    @property
    def failures(self) -> dict[str, str]:
        """Each reason why a model could not be fitted, under the first move that met it."""
        found: dict[str, str] = {}
        for candidate in (c for rivals in self._rounds for c in rivals):
            if candidate.error:
                found.setdefault(candidate.error, candidate.move)
        return {move: error for error, move in found.items()}

    @property
    def _rounds(self) -> list[list[Candidate]]:
        first, *later = (step.candidates for step in self.steps)
        return [first[: self._opening] or [self.steps[0].chosen], first[self._opening :], *later]

    def __repr__(self) -> str:
        table = self.to_frame().reset_index()
        table["score"] = table["score"].map("{:.6g}".format)
        lines = [*aligned(table, left=("move", "inputs")), ""]
        lines.append(f"Score {self.score:.6g}" + " (from the cache)" * self.cached)
        width = max(map(len, self.model.inputs))
        lines += [f"  {name:<{width}} = {text}" for name, text in self.model.inputs.items()]
        lines += ["Tuned", *describe_parameters(self.model)]
        if self._subset:
            lines.append(f"The steps are scored on {describe_horizons(self._subset)}.")
        if self.shared < 1:
            lines.append(
                f"The steps are scored on the {self.shared:.1%} of the score period that all "
                "candidates forecast."
            )
        lines += [f"Could not fit '{move}': {error}" for move, error in self.failures.items()]
        return "\n".join(lines)
