"""What a user may choose about training a cascade."""

from typing import NamedTuple


class TrainingPlan(NamedTuple):
    features: str = "channels"
    """Or "haar", for brightness alone."""
    min_hit_rate: float = 0.85
    max_false_alarm: float = 0.001
    tilt: float = 18.0
    mirror: bool = True
    effort: float = 1.0
    seed: int = 0
