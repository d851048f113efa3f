"""What a run did."""

from collections import Counter
from dataclasses import dataclass, field

from stream.core.results import Visit, is_stranger
from stream.core.settings import NEAR_MISS

_MANY = 3


@dataclass
class Summary:
    frames: int = 0
    dropped: int = 0
    seconds: float = 0.0
    visits: Counter[str] = field(default_factory=Counter)
    """How many visits each person made; all strangers count as `unknown`."""
    interrupted_by: int | None = None
    """The signal that cut a recording short. A live source has no other way to end."""

    near_misses: int = 0
    """Strangers' visits that came close to a name."""

    @property
    def has_many_near_misses(self) -> bool:
        """A tenth of real strangers come close by chance, so it takes far more than that."""
        least = max(_MANY, self.visits["unknown"] / 3, self.visits.total() / 10)
        return self.near_misses >= least

    def count(self, visit: Visit) -> None:
        self.near_misses += is_stranger(visit.name) and visit.score >= NEAR_MISS
        self.visits["unknown" if is_stranger(visit.name) else visit.name] += 1

    def __str__(self) -> str:
        speed = f"{self.frames} frames in {self.seconds:.1f} s"
        speed += f", {self.dropped} dropped" * bool(self.dropped)
        people = [f"{name} {count}" for name, count in self.visits.most_common(11)]
        listed = ", ".join(people[:10] + ["…"] * (len(people) > 10))
        return f"{speed}. Visits: {listed or 'none'}."
