"""Looks for photos that are about to be enrolled under the wrong name."""

import logging
from collections import defaultdict

import numpy as np

from stream.core.errors import FacestreamError
from stream.core.names import name_key
from stream.faces.vectors import templates, unit
from stream.people.portraits import Portrait
from stream.store.gallery import Gallery

_MOST_PAIRED = 2000
"""A folder with more photos is too large to compare them all with each other."""

log = logging.getLogger(__name__)


def check_portraits(portraits: list[Portrait], gallery: Gallery, named_by_folder: bool) -> None:
    """Warns of doubtful photos. Refuses a lone folder that holds one photo each of many people."""
    bars = gallery.recogniser.calibration.bars
    crops = np.concatenate([portrait.crops for portrait in portraits])
    owners = np.repeat(np.arange(len(portraits)), [len(portrait.crops) for portrait in portraits])
    photos = templates(gallery.recogniser.embed(crops), owners)
    enrolled = gallery.classifier()[0] if gallery.path.exists() else None
    known = list(zip(enrolled.names, enrolled.templates, strict=True)) if enrolled else []
    new = list(zip((portrait.name for portrait in portraits), photos, strict=True))
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros_like(photos[0]))
    for name, embedding in known + new:
        sums[name_key(name)] += embedding
    names = {name_key(name): name for name, _ in new + known}
    keys, centres = np.array(list(sums)), unit(np.array(list(sums.values())))

    if named_by_folder and len({name for name, _ in new}) == 1 and 3 <= len(photos) <= _MOST_PAIRED:
        pairs = (photos @ photos.T)[np.triu_indices(len(photos), 1)]
        if np.quantile(pairs, 0.75) < bars.someone_else:
            raise FacestreamError(
                f"{portraits[0].name}: this folder seems to show different people. To name each "
                "after their file, pass --flat; if it is one person, confirm that with --name"
            )
    for portrait, embedding in zip(portraits, photos, strict=True):
        key = name_key(portrait.name)
        others = np.where(keys == key, -1, centres @ embedding)
        rest = sums[key] - embedding
        own = float(unit(rest) @ embedding) if rest.any() else None
        if others.max() > max(bars.look_alike, own or 0):
            other = names[keys[others.argmax()]]
            log.warning(
                "%s looks like %s, yet is enrolled as %s", portrait.file, other, portrait.name
            )
        elif own is not None and own < bars.unlike:
            log.warning("%s looks unlike the other photos of %s", portrait.file, portrait.name)
