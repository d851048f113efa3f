"""Which pictures of each set are kept from training, for the benchmarks."""

from pathlib import Path


def is_held_profile(photo: Path) -> bool:
    """By person, whose number starts the name."""
    return int(photo.stem.split("-")[0]) % 10 == 1


def is_held_mask_scene(photo: Path) -> bool:
    return int(photo.stem) % 4 == 0


def is_held_varied(photo: Path) -> bool:
    return int(photo.stem) % 3 == 0


def is_held_scene(position: int) -> bool:
    """For any other set, by a picture's place in it."""
    return position % 14 == 0
