"""Our server with dlib behind `recognize`: HOG without enlarging, five points and its ResNet."""

import sys

import cv2
import numpy as np

from benchmarks.running import ROOT
from stream import Box, Face
from stream.cli import main
from stream.service import deepstack

(PEERS,) = ROOT.glob(".venv-peers/lib/python*/site-packages")
sys.path.append(str(PEERS))
import dlib  # noqa: E402

MODELS = PEERS / "face_recognition_models/models"
find = dlib.get_frontal_face_detector()
points = dlib.shape_predictor(str(MODELS / "shape_predictor_5_face_landmarks.dat"))
network = dlib.face_recognition_model_v1(str(MODELS / "dlib_face_recognition_resnet_model_v1.dat"))
enrolled = np.random.default_rng(0).normal(size=(100, 128))
"""As many as facestream has. Whose they are does not change the time."""


def identify(grey: np.ndarray, *_: object) -> list[Face]:
    rgb, faces = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), []
    for box in find(grey, 0):
        embedding = np.array(network.compute_face_descriptor(rgb, points(grey, box)))
        nearest = np.linalg.norm(enrolled - embedding, axis=1).argmin()
        faces.append(Face(Box(box.left(), box.top(), box.width(), box.height()), str(nearest), 1))
    return faces


if __name__ == "__main__":
    deepstack.identify = identify
    main()
