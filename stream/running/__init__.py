"""`facestream run`: one runner for cameras, files and archives."""

from stream.core.zones import Zone
from stream.running.job import Camera, Job
from stream.running.runner import run_job
from stream.running.summary import Summary

__all__ = ["Camera", "Job", "Summary", "Zone", "run_job"]
