"""What the JSON API takes and gives. The page is rendered from the same."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, Field

MOST_VISITS_CORRECTED = 2000


class CameraInfo(BaseModel):
    id: str
    name: str
    state: Literal["connecting", "up", "down", "ended"]
    problem: str
    in_view: list[str]


class VisitInfo(BaseModel):
    id: str
    source: str
    name: str
    start: str = Field(description="ISO 8601; empty for a recording without a date")
    end: str
    seconds: float
    score: float
    is_here: bool = False
    is_confirmed: bool = Field(default=False, description="The user gave its name")
    may_be: str = Field(
        default="", description="For a stranger, the person whose name they nearly got"
    )
    face: str | None = Field(
        default=None, description="The address of its face, while that is kept"
    )


class VisitPage(BaseModel):
    visits: list[VisitInfo]
    next: str | None = Field(description="Give it as `after`, for the older visits")


class StrangerGroup(BaseModel):
    names: list[str]
    visits: list[VisitInfo] = Field(description="The newest first")
    may_be: str


class Review(BaseModel):
    here: list[VisitInfo] = Field(description="Strangers who are in view")
    near_misses: list[VisitInfo]
    groups: list[StrangerGroup]


class Person(BaseModel):
    id: str
    name: str
    faces: list[str]
    is_here: bool
    last_seen: str


class Found(BaseModel):
    name: str = Field(description="The enrolled person in the photo, or `unknown`")
    visits: list[VisitInfo]
    possibly: list[VisitInfo]
    searched: int


class Outcome(BaseModel):
    message: str
    warnings: list[str] = []
    undo: str | None = Field(
        default=None, description="The id of a correction, which can be deleted"
    )


class CorrectionRequest(BaseModel):
    visits: list[str] = Field(min_length=1, max_length=MOST_VISITS_CORRECTED)
    name: str | None = Field(description="null says that they are nobody who is enrolled")


class NewName(BaseModel):
    name: str


class MergeRequest(BaseModel):
    into: str = Field(description="The other person's id")
