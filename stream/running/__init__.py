"""`facestream run`: one runner for cameras, files and archives."""

from stream.running.job import Camera, Job
from stream.running.runner import run_job
from stream.running.summary import Summary

__all__ = ["Camera", "Job", "Summary", "run_job"]
