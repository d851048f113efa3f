"""Turns whom a user asks for into an embedding."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.core.errors import FacestreamError
from stream.core.settings import Settings
from stream.faces.finder import load_finder
from stream.faces.in_photos import describe_faces
from stream.faces.naming import Namer
from stream.faces.vectors import unit
from stream.media.files import PHOTO_SUFFIXES, find_files
from stream.media.many_photos import map_photos
from stream.media.photos import photo_name
from stream.media.pictures import Picture, as_grey
from stream.people.portraits import portrait_in
from stream.store.gallery import Gallery


class Query(NamedTuple):
    name: str
    embedding: np.ndarray
    namer: Namer | None = None
    """For someone enrolled: it knows whom else a face may be, and who the user said it is not."""


def read_query(who: Picture, face: int | None, gallery: Gallery, settings: Settings) -> Query:
    is_path = isinstance(who, str | os.PathLike)
    if is_path and os.path.isdir(who):  # type: ignore[arg-type]
        query = _from_folder(os.fspath(who), gallery, settings)  # type: ignore[arg-type]
    elif isinstance(who, str) and not os.path.exists(who):
        query = _enrolled(who, gallery, settings)
    else:
        return _from_photo(who, face, gallery, settings)
    if face is not None:
        raise FacestreamError(f"--face chooses among the faces of one photo, and {who!s} is none")
    return query


def _enrolled(name: str, gallery: Gallery, settings: Settings) -> Query:
    directory = gallery.directory()
    if not directory.id_of(name):
        raise FacestreamError(f"{name}: no such photo or folder, nor anyone in {gallery.path}")
    name, namer = directory.present_name(name, ""), gallery.roster(settings.false_accept).namer()
    assert namer.classifier
    return Query(name, namer.classifier.templates[namer.names.index(name)], namer)


def _from_folder(folder: str, gallery: Gallery, settings: Settings) -> Query:
    finder, model = load_finder(settings.cascade, settings.aligner), gallery.recogniser
    files = find_files([folder], PHOTO_SUFFIXES)
    portraits = map_photos(files, lambda grey: portrait_in(grey, "", "", finder))
    faces = model.embed.mirror_averaged(np.concatenate([each.crops for _, each in portraits]))
    mean_pair = ((faces.sum(axis=0) ** 2).sum() - len(faces)) / max(len(faces) ** 2 - len(faces), 1)
    if len(faces) > 2 and mean_pair < model.calibration.bars.unlike:
        raise FacestreamError(f"{folder}: seems to show different people; give one person's photos")
    return Query(Path(os.path.abspath(folder)).name, unit(faces.sum(axis=0)))


def _from_photo(photo: Picture, face: int | None, gallery: Gallery, settings: Settings) -> Query:
    finder, called = load_finder(settings.cascade, settings.aligner), photo_name(photo)
    grey = as_grey(photo)
    found = describe_faces(grey, finder, gallery.recogniser.embed, finder.portrait_size(grey.shape))
    faces = sorted((each for each in found if each.is_whole), key=lambda each: each.box.x)
    if not faces:
        cause = "an eye is outside the picture" if found else "no face"
        raise FacestreamError(f"{called}: {cause}")
    if face not in range(1, len(faces) + 1) and (face is not None or len(faces) > 1):
        places = (
            f"--face {number} is at x {x + w / 2:.0f}, y {y + h / 2:.0f}, and {w:.0f} px wide"
            for number, ((x, y, w, h), *_) in enumerate(faces, 1)
        )
        heading = f"{called}: shows {len(faces)} face(s); choose one, counting from the left:"
        raise FacestreamError("\n  ".join([heading, *places]))
    return Query(Path(called).stem, faces[(face or 1) - 1].embedding)
