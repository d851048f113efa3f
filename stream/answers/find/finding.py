"""One question, from the files to its answer."""

from __future__ import annotations

import os
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.answers.find.indexing import Indexer
from stream.answers.find.query import read_query
from stream.answers.find.search import Hit, search
from stream.core.errors import FacestreamError, check_type
from stream.core.progress_bar import Report
from stream.core.results import Visit
from stream.core.safe_files import StrPath
from stream.core.settings import DEFAULTS, Settings
from stream.faces.finder import load_finder
from stream.media.pictures import Picture
from stream.store.gallery import Gallery, as_gallery
from stream.store.index import Index, IndexUse

MOST_PICTURES = 1000
"""The surest moments get a picture. More would make a page slow to open."""


class Found(NamedTuple):
    """Moments are the surest first. One in a photo starts and ends at 0."""

    name: str
    moments: list[Visit]
    possibly: list[Visit]
    """Near misses."""
    searched: int
    """The number of visits, and of faces in photos."""
    index_path: Path
    crops: dict[str, np.ndarray]
    """The faces of the surest moments and of the near misses, by id."""


def find(
    who: Picture,
    *paths: StrPath,
    gallery: Gallery | StrPath | None = None,
    settings: Settings = DEFAULTS,
    index: StrPath | None = None,
    face: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Report = lambda doing, share: None,
) -> Found:
    """`who` is a picture, a folder of photos or an enrolled name. New files are indexed first.

    `settings.false_accept` is the chance that any stranger at all is among the moments.
    """
    check_type("settings", settings, Settings, "a Settings")
    check_type("an index", index, str | os.PathLike | None, "a path")
    for path in paths:
        check_type("a place to search", path, str | os.PathLike, "a path")
    if not paths:
        raise FacestreamError("give the recordings, photos or folders to search")
    load_finder(settings.cascade, settings.aligner)
    gallery = as_gallery(gallery)
    query, model = read_query(who, face, gallery, settings), gallery.recogniser
    store = Index(index, model)
    indexer = Indexer(
        store, model, gallery.recogniser_path, settings, workers, cluster, on_progress
    )
    sources = indexer.update(list(map(os.fsdecode, paths)))
    with store.using(write=False) as opened:
        sure, possible, searched = search(
            opened.embeddings(sources), query, model.calibration, settings.false_accept
        )
        visits = {
            hit: _visit(opened, hit, sources[hit.reading], query.name) for hit in sure + possible
        }
        crops = {
            visits[hit].id: opened.best_crop(hit.reading, hit.number)
            for hit in sure[:MOST_PICTURES] + possible
        }
    moments, possibly = ([visits[hit] for hit in hits] for hits in (sure, possible))
    return Found(query.name, moments, possibly, searched, store.path, crops)


def _visit(index: IndexUse, hit: Hit, source: str, name: str) -> Visit:
    row = index.row(hit.reading, hit.number)
    start, end = (datetime.fromisoformat(text) if text else None for text in (row.start, row.end))
    times = start, end, row.start_s, row.end_s
    return Visit(source, name, *times, round(row.frames), hit.score, row.visit)
