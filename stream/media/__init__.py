"""Video in and out: the only package that knows PyAV."""

# The two wheels bundle X libraries under the same names, and with PyAV's loaded first an OpenCV
# window hangs. Ours has a process of its own, but a caller of the API may open one here.
import cv2  # noqa: F401
