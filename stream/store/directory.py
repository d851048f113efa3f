"""Who is who: a person's id outlasts their name, so it is what the other stores refer to."""

from __future__ import annotations

from typing import NamedTuple

from stream.core.names import name_key


class Directory(NamedTuple):
    names: dict[str, str]
    """Each person's present name, by id."""
    ids: dict[str, str]
    """By the key of each present name, and of each former name that nobody has now."""
    heirs: dict[str, str]
    """For the id of someone who was merged into another person, that person's."""

    def id_of(self, name: str) -> str:
        """Empty for a name that nobody has had."""
        return self.ids.get(name_key(name), "")

    def present_name(self, name: str, person: str) -> str:
        """Of someone who was stored under that name and, if it is not empty, that id."""
        return self.names.get(self.present_id(name, person), name)

    def present_id(self, name: str, person: str) -> str:
        return self.heirs.get(person, person) or self.id_of(name)
