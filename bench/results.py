"""A benchmark's figures, and the targets that they are held to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    label: str
    value: float
    unit: str
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        line = f"  {self.label}: {self.value:.{2 if abs(self.value) < 10 else 1}f} {self.unit}"
        for words, limit in (("at least", self.at_least), ("at most", self.at_most)):
            if limit is not None:
                line += f"  [target: {words} {limit:g}, {'MISSED' if self.is_missed else 'met'}]"
        return f"{line}\n      {self.detail}" if self.detail else line
