"""What a user of the service changes: visits' names, and the enrolled people."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from stream.core.errors import FacestreamError
from stream.core.names import checked_name, name_key
from stream.core.results import UNKNOWN
from stream.core.warnings import collected_warnings
from stream.faces.finder import load_finder
from stream.people import corrections
from stream.people.corrections import Correcting
from stream.people.enrolment import add_portraits
from stream.people.forgetting import forget
from stream.people.history import History
from stream.people.portrait_checks import check_portraits
from stream.people.portraits import portrait_in
from stream.running.feeds import Feeds
from stream.service.board import Board
from stream.service.models import Outcome
from stream.service.uploads import Upload
from stream.store.sightings import SightingsFolder

_MOST_UNDOABLE = 20


class Changes:
    """They happen one at a time, and have reached the cameras when they return."""

    def __init__(self, feeds: Feeds, board: Board, sightings: SightingsFolder) -> None:
        self._feeds, self._board, self._folder = feeds, board, str(sightings.folder)
        self._gallery, self._logs = feeds.gallery, [str(feeds.visit_log.path)]
        self._turn = threading.Lock()
        self._undoable: dict[str, tuple[str, Correcting]] = {}

    def undoable(self) -> list[Outcome]:
        """The latest first."""
        latest = reversed(list(self._undoable.items()))
        return [Outcome(message=message, undo=key) for key, (message, _) in latest]

    def correct(self, visits: Sequence[str], name: str | None) -> Outcome:
        with self._changing() as outcome:
            name = None if name is None else checked_name(name)
            self._keep_faces_in_view(visits)
            correcting = Correcting(visits, name, self._logs[0], self._gallery, self._folder)
            count = len(correcting.corrections)
            which = "this visit" if count == 1 else f"{count} visits"
            is_refusal = correcting.name == UNKNOWN
            outcome.message = (
                f"Marked {which} as a stranger"
                if is_refusal
                else f"Named {which} {correcting.name}"
            )
            outcome.undo = secrets.token_hex(8)
            kept = list(self._undoable.items())[1 - _MOST_UNDOABLE :]
            self._undoable = dict([*kept, (outcome.undo, (outcome.message, correcting))])
        return outcome

    def undo(self, key: str) -> Outcome:
        with self._changing() as outcome:
            if key not in self._undoable:
                raise HTTPException(404, "that can no longer be undone; correct the visit instead")
            message, correcting = self._undoable[key]
            correcting.undo()
            del self._undoable[key]
            outcome.message = f"Undone: {message[0].lower()}{message[1:]}"
        return outcome

    def add(self, name: str, photos: Sequence[Upload]) -> Outcome:
        """A photo without one clear face is passed over, with a warning; one must be usable."""
        name, settings = checked_name(name), self._feeds.settings
        finder, portraits, skipped = load_finder(settings.cascade, settings.aligner), [], []
        for photo in photos:
            try:
                portrait = photo.read_with(lambda content: portrait_in(content, name, "", finder))
                portraits.append(portrait._replace(file=photo.name))
            except FacestreamError as error:
                skipped.append(str(error))
        if not portraits:
            raise FacestreamError("; ".join(skipped))
        with self._changing() as outcome:
            check_portraits(portraits, self._gallery, named_by_folder=False)
            add_portraits(
                portraits, self._gallery, History(self._gallery, self._logs, self._folder)
            )
            outcome.message = f"Added {len(portraits)} face{'s' * (len(portraits) > 1)} of {name}"
        outcome.warnings += [f"skipped {each}" for each in skipped]
        return outcome

    def rename(self, person: str, new_name: str) -> Outcome:
        with self._changing_who_is_who() as outcome:
            corrections.rename(name := self.name_of(person), new_name, self._gallery, self._logs)
            outcome.message = f"Renamed {name} to {self.name_of(person)}"
        return outcome

    def merge(self, person: str, into: str) -> Outcome:
        with self._changing_who_is_who() as outcome:
            names = self.name_of(person), self.name_of(into)
            corrections.merge(*names, self._gallery, self._logs)
            outcome.message = "Merged {} into {}".format(*names)
        return outcome

    def forget(self, person: str) -> Outcome:
        with self._changing_who_is_who() as outcome:
            name, visit_log = self.name_of(person), self._feeds.visit_log
            with visit_log.paused():
                forget(name, self._gallery, self._logs, [self._folder])
                visit_log.leave_out(person)
            self._board.forget_recent()
            outcome.message = f"Forgot {name}, with their visits and faces"
        return outcome

    def remove(self, name: str) -> None:
        """From the gallery alone, if they are in it."""
        with self._changing_who_is_who():
            directory = self._gallery.directory()
            if name_key(directory.present_name(name, "")) == name_key(name) and directory.id_of(
                name
            ):
                self._gallery.remove(name)

    def remove_face(self, person: str, face: str) -> Outcome:
        with self._changing() as outcome:
            if self._gallery.face_ids().get(person) == [face]:
                raise FacestreamError("that is their only face; add another first, or forget them")
            self._gallery.remove_faces(self.name_of(person), face)
            outcome.message = "Removed the face"
        return outcome

    def name_of(self, person: str) -> str:
        if not (name := self._gallery.directory().names.get(person)):
            raise HTTPException(404, "there is no such person")
        return name

    def _keep_faces_in_view(self, visits: Sequence[str]) -> None:
        assert self._feeds.keeper
        for visit in filter(None, map(self._board.scene.visits.get, visits)):
            if likeness := self._feeds.likeness(visit.id):
                self._feeds.keeper.keep_now(visit, likeness)

    @contextmanager
    def _changing(self) -> Iterator[Outcome]:
        outcome = Outcome(message="")
        with self._turn, collected_warnings() as warnings:
            yield outcome
            self._feeds.visit_log.update()
        outcome.warnings = warnings
        self._board.tell("change")

    @contextmanager
    def _changing_who_is_who(self) -> Iterator[Outcome]:
        """After this, undoing an earlier correction could bring back a name that has gone."""
        with self._changing() as outcome:
            yield outcome
            self._undoable = {}
