"""Lists the public photos by person. A person is called `set/name`, or `named/name` if real."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from stream.core.errors import FacestreamError

_MOST_FROM_A_FOLDER = 110
"""So that a few much-photographed people do not outweigh the rest."""

Photos = dict[str, list[Path]]


class Copy(NamedTuple):
    """A set's photos in a GitHub repository, which is expected under its own name."""

    repository: str
    commit: str
    pattern: str
    person: Callable[[Path], str]


def real_name(text: str) -> str:
    """One spelling for a name, whichever set it comes from."""
    text = re.sub(r"^pins_|_wearing_.*", "", text)
    return "named/" + re.sub(r"[^a-z\d]", "", unicodedata.normalize("NFKD", text).casefold())


def _by_folder(photo: Path) -> str:
    return real_name(photo.parent.name)


def _by_folder_in(name: str) -> Callable[[Path], str]:
    return lambda photo: f"{name}/{photo.parent.name}"


def _celeba(photo: Path) -> str:
    """A photo's number, which CelebA's own list turns into a person's."""
    return photo.name[-10:]


_CELEBA_LIST = "CelebA_Dataset/identity_CelebA.txt"
WEB = (
    Copy("ShaharKSegal/CelebA_Samples", "2a68dac53f", "celeba_identity_samples/*.jpg", _celeba),
    Copy("Nikhil4902/CelebA_Dataset", "a2b156caf5", "Datasets/*/*/*.jpg", _celeba),
    Copy("Trung-Jeager-2019/validation", "62fff513e5", "*.jpg", _celeba),
    Copy("Aditya-Singh03/Autoencoders-and-GANs", "990a4b5788", "celebA/*.jpg", _celeba),
    Copy(
        "0tist/kinship-detection",
        "0e80203951",
        "train/*/*/*.jpg",
        lambda photo: f"fiw/{photo.parts[-3]}-{photo.parts[-2]}",
    ),
    Copy("ashnchiquita/face-recognition-with-eigenface", "b9cff81ee7", "test/*/*.jpg", _by_folder),
    Copy(
        "Dev228-afk/Match-Your-Face-With-Bollywood-Celebrity",
        "f1aa5ae1ba",
        "data/*/*.jpg",
        _by_folder,
    ),
    Copy("leen-coding/Dissertation", "9fc6bb7319", "ROF/*/*/*.jpg", _by_folder),
    Copy("leen-coding/Dissertation", "9fc6bb7319", "datasets/*/*.jpg", _by_folder_in("casia")),
    Copy(
        "matthewaltenburg/DoppelGanger-Find-your-Celebrity-Look-Alike",
        "70d1b5548e",
        "celeb_minicpp/*/*.JPEG",
        _by_folder,
    ),
    Copy(
        "TheBlakeOmega/VGGFace_drift_detection",
        "71d803751c",
        "CACD2000/expanded_train/[A-Z]*/*.jpg",
        _by_folder,
    ),
    Copy("Uranium2/recognition", "f9d4b43974", "CroppedYale/*/*E*.pgm", _by_folder_in("yale-b")),
)
ONE_CAMERA = (
    Copy("infinixcoder/ELL715_A5_codebase", "c5c549ec6b", "faces94/*/*/*.jpg", _by_folder_in("94")),
    Copy(
        "Daibingh/FRBP",
        "6dd91949e6",
        "face_database/*/raw_face/all/[0-9]*.jpg",
        lambda photo: f"imm/{photo.name[:2]}",
    ),
    Copy(
        "leecarraher/pattern_recognition",
        "b072a1f88e",
        "yalefaces/subject*",
        lambda photo: f"yale/{photo.name[:9]}",
    ),
)


def photos_in(copy: Copy, clones: Path) -> Photos:
    clone = clones / copy.repository.split("/")[1]
    photos: Photos = defaultdict(list)
    for photo in sorted(clone.glob(copy.pattern)):
        photos[copy.person(photo)].append(photo)
    if not photos:
        raise FacestreamError(
            f"{clone}: holds no {copy.pattern}; check out {copy.repository} at {copy.commit} there"
        )
    return photos


def named_folders(folder: Path) -> Photos:
    return {
        real_name(each.name): sorted(each.iterdir())
        for each in sorted(folder.iterdir())
        if each.is_dir()
    }


def web_photos(clones: Path, lfw_and_cfp: Path) -> Photos:
    """Everyone, before the lists are applied."""
    copies = [named_folders(lfw_and_cfp), *(photos_in(copy, clones) for copy in WEB)]
    celeba = dict(line.split() for line in (clones / _CELEBA_LIST).read_text().splitlines())
    photos: Photos = defaultdict(list)
    numbers_taken = set()
    for copy in copies:
        for person, theirs in copy.items():
            if person not in celeba:
                photos[person] += theirs[:_MOST_FROM_A_FOLDER]
            elif person not in numbers_taken:  # CelebA's copies overlap.
                numbers_taken.add(person)
                photos[f"celeba/{celeba[person]}"].append(theirs[0])
    return photos


def varied_photos(folder: Path) -> list[Photos]:
    """A third to level by, and a third to calibrate on. The last is left for the benchmarks."""
    photos = sorted(folder.glob("*.jpg"), key=lambda photo: int(photo.stem))
    return [
        {f"varied/{photo.stem}": [photo] for photo in photos if int(photo.stem) % 3 == third}
        for third in (2, 1)
    ]
