"""Runs the peers, in their own environment (`make peers`). Prints its result as JSON."""

import importlib.util
import json
import sys
import time
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

HAAR = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")


def half(picture):
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def yunet(model, picture, threshold=0.6):
    return cv2.FaceDetectorYN.create(model, "", picture.shape[1::-1], threshold)


def milliseconds(work, items):
    for item in items[:10]:
        work(item)
    started = time.perf_counter()
    for item in items:
        work(item)
    return 1000 * (time.perf_counter() - started) / len(items)


def detection_times(frames_file, model):
    cv2.setNumThreads(1)
    frames = list(np.load(frames_file))
    halves = [cv2.cvtColor(half(frame), cv2.COLOR_GRAY2BGR) for frame in frames]

    def haar(step):
        return lambda frame: HAAR.detectMultiScale(frame, step, 3, minSize=(40, 40))

    return {
        "OpenCV Haar, step 1.2": milliseconds(haar(1.2), frames),
        "OpenCV Haar, step 1.26": milliseconds(haar(2 ** (1 / 3)), frames),
        "YuNet-s, half size": milliseconds(yunet(model, halves[0]).detect, halves),
    }


def detect_folder(model, path):
    cv2.setNumThreads(1)
    files = sorted(Path(path).glob("*.pgm")) or [path]
    detector = yunet(model, half(cv2.imread(str(files[0]))))
    halves = (half(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)) for file in files)
    found = [detector.detect(cv2.cvtColor(each, cv2.COLOR_GRAY2BGR))[1] for each in halves]
    return sum(len(each) for each in found if each is not None)


def detections(folder, model):
    import dlib

    hog = dlib.get_frontal_face_detector()
    found = {"OpenCV Haar": {}, "dlib HOG": {}, "YuNet-s": {}}
    for path in sorted(Path(folder).rglob("*.jpg")):
        colour = cv2.imread(str(path))
        grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
        boxes, neighbours = HAAR.detectMultiScale2(grey, 1.2, 1, minSize=(20, 20))
        found["OpenCV Haar"][str(path)] = [
            [*box.tolist(), int(count)] for box, count in zip(boxes, neighbours, strict=True)
        ]
        boxes, scores, _ = hog.run(grey, 1, -1)
        found["dlib HOG"][str(path)] = [
            [box.left(), box.top(), box.width(), box.height(), score]
            for box, score in zip(boxes, scores, strict=True)
        ]
        faces = yunet(model, colour, 0.1).detect(colour)[1]
        found["YuNet-s"][str(path)] = [] if faces is None else faces[:, [0, 1, 2, 3, 14]].tolist()
    return found


def loop_times(video, model):
    """Milliseconds a frame, decoding included, with the libraries' own threading."""
    import dlib

    hog = dlib.get_frontal_face_detector()
    fisher = cv2.face.FisherFaceRecognizer_create()
    crops = np.random.default_rng(0).integers(256, size=(20, 112, 92), dtype=np.uint8)
    fisher.train(list(crops), np.arange(20) // 5)
    models = Path(importlib.util.find_spec("face_recognition_models").origin).with_name("models")
    points = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
    resnet = dlib.face_recognition_model_v1(
        str(models / "dlib_face_recognition_resnet_model_v1.dat")
    )
    with av.open(video) as container:
        detector = yunet(model, half(next(container.decode(video=0)).to_ndarray(format="bgr24")))

    def haar_and_fisherfaces(frame):
        grey = frame.to_ndarray(format="gray")
        for x, y, w, h in HAAR.detectMultiScale(grey, 1.2, 3, minSize=(40, 40)):
            fisher.predict(cv2.resize(grey[y : y + h, x : x + w], (92, 112)))

    def yunet_alone(frame):
        detector.detect(half(frame.to_ndarray(format="bgr24")))

    def dlib_detect_and_embed(frame):
        rgb = np.ascontiguousarray(frame.to_ndarray(format="rgb24"))
        for box in hog(rgb, 1 if frame.height <= 480 else 0):  # HOG's smallest face is 80 px
            resnet.compute_face_descriptor(rgb, points(rgb, box))

    times = {}
    for name, work, count in [
        ("OpenCV Haar + Fisherfaces", haar_and_fisherfaces, 60),
        ("YuNet-s alone, half size", yunet_alone, 200),
        ("dlib, detect and embed", dlib_detect_and_embed, 20),
    ]:
        with av.open(video) as container:
            started = time.perf_counter()
            for frame in islice(container.decode(video=0), count):
                work(frame)
            times[name] = 1000 * (time.perf_counter() - started) / count
    return times


def scrfd_faces(video, model):
    """For each frame, the (x, y, w, h) of SCRFD's faces, at its usual 640 px and score of 0.5."""
    network, side, found = cv2.dnn.readNet(model), 640, []
    with av.open(video) as container:
        for frame in container.decode(video=0):
            scale = side / max(frame.width, frame.height)
            small = cv2.resize(frame.to_ndarray(format="rgb24"), None, fx=scale, fy=scale)
            square = np.zeros((side, side, 3), np.uint8)
            square[: len(small), : small.shape[1]] = small
            network.setInput(cv2.dnn.blobFromImage(square, 1 / 128, mean=(127.5,) * 3))
            outputs = network.forward(network.getUnconnectedOutLayersNames())
            by_shape = {each.shape[1:]: each[0] for each in outputs}
            boxes, scores = [], []
            for stride in (8, 16, 32):
                anchors = 2 * (side // stride) ** 2
                for anchor in np.flatnonzero(by_shape[anchors, 1] >= 0.5).tolist():
                    y, x = divmod(anchor // 2, side // stride)
                    left, up, right, down = by_shape[anchors, 4][anchor].tolist()
                    box = x - left, y - up, left + right, up + down
                    boxes.append([each * stride / scale for each in box])
                    scores.append(float(by_shape[anchors, 1][anchor, 0]))
            found.append([boxes[kept] for kept in cv2.dnn.NMSBoxes(boxes, scores, 0.5, 0.4)])
    return found


if __name__ == "__main__":
    jobs = {
        job.__name__: job
        for job in (detection_times, detect_folder, detections, loop_times, scrfd_faces)
    }
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
