"""Lists the pairs in the kept-back third of UTKFace that another model takes for one person.

python -m benchmarks.repeats mobilefacenet.onnx

The set has one photo a row, but some people have several rows, and naming those is no error.
"""

import csv
import logging
import sys

import cv2
import numpy as np

from benchmarks.groups import REPEATS, kept_back
from benchmarks.shared_data import unpacked
from stream.faces.levelling import Leveller
from stream.faces.onnx_features import INPUT_POINTS
from stream.faces.vectors import unit
from stream.people.portraits import photo_portraits

_SAME_PERSON = 0.5


def embedding(network: cv2.dnn.Net, file: str, points: np.ndarray) -> np.ndarray:
    warp = cv2.estimateAffinePartial2D(np.float32(points), INPUT_POINTS, method=cv2.LMEDS)[0]
    crop = cv2.warpAffine(cv2.imread(file), warp, (112, 112))
    network.setInput(cv2.dnn.blobFromImage(crop, 1 / 127.5, mean=(127.5,) * 3, swapRB=True))
    return network.forward().ravel()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    names = {str(unpacked("varied") / row["file"]): row["file"] for row in kept_back()}
    points = dict(photo_portraits(list(names), lambda _, found: found[0]))
    judge = cv2.dnn.readNet(sys.argv[1])
    embeddings = unit(np.array([embedding(judge, *each) for each in points.items()]))
    levelled = Leveller.fit(embeddings)(embeddings)  # It, too, finds all infants alike.
    files = [names[file] for file in points]
    pairs = np.argwhere(np.triu(levelled @ levelled.T, 1) > _SAME_PERSON)
    with open(REPEATS, "w", newline="") as output:
        rows = [("first", "second"), *((files[first], files[second]) for first, second in pairs)]
        csv.writer(output, lineterminator="\n").writerows(rows)
