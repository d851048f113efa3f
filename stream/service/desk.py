"""Everything that the routes ask of a running service."""

from __future__ import annotations

from typing import Annotated

from fastapi import Depends, Request

from stream.answers.find.query import Query
from stream.core.results import UNKNOWN
from stream.faces.finder import load_finder
from stream.people.portraits import portrait_in
from stream.running.feeds import Feeds
from stream.service.access import Access
from stream.service.board import Board
from stream.service.cameras import Cameras
from stream.service.changes import Changes
from stream.service.models import Found, Person
from stream.service.uploads import PhotoWork, Upload
from stream.service.visits import Visits
from stream.store.sightings import SightingsFolder


class Desk:
    def __init__(self, feeds: Feeds, board: Board, access: Access) -> None:
        assert feeds.job.sightings
        self.feeds, self.board, self.access = feeds, board, access
        self.gallery, self.settings = feeds.gallery, feeds.settings
        self.sightings = SightingsFolder(feeds.job.sightings, feeds.gallery.recogniser)
        self.cameras = Cameras(feeds, board.scene)
        self.visits = Visits(feeds, board.scene, self.sightings)
        self.changes = Changes(feeds, board, self.sightings)
        self.with_photos = PhotoWork()

    def names(self) -> list[str]:
        names = self.gallery.roster(self.settings.false_accept).directory.names
        return sorted(names.values(), key=str.casefold)

    def people(self) -> list[Person]:
        faces, names = self.gallery.face_ids(), self.gallery.directory().names
        seen = self.visits.last_seen(names.values())
        here = {visit.name for visit in self.board.scene.visits.values()}
        return [
            Person(
                id=each, name=name, faces=ids, is_here=name in here, last_seen=seen.get(name, "")
            )
            for each, ids in faces.items()
            if (name := names.get(each))
        ]

    def search(self, photos: list[Upload]) -> Found:
        finder = load_finder(self.settings.cascade, self.settings.aligner)
        portrait = photos[0].read_with(lambda content: portrait_in(content, "", "", finder))
        embedding = self.gallery.recogniser.embed.mirror_averaged(portrait.crops)[0]
        return self.visits.search(Query(UNKNOWN, embedding))


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


AtDesk = Annotated[Desk, Depends(_desk)]
