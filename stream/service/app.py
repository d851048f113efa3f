"""Puts the routes together, and gives every failure one form."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from stream.core.errors import FacestreamError
from stream.service import api, deepstack, monitoring, pages
from stream.service.desk import Desk
from stream.service.guard import Guard, is_page


def make_app(desk: Desk) -> ASGIApp:
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(title="facestream", version=version("facestream"), docs_url=None, redoc_url=None)
    app.state.desk = desk
    described_token = Security(HTTPBearer(auto_error=False))
    app.include_router(deepstack.router)
    app.include_router(api.router, dependencies=[described_token])
    app.include_router(monitoring.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (FacestreamError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explained)
    return Guard(app, desk.access, _refusal)


async def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _refusal(request, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        problems = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:5])
        return _refusal(request, 422, "; ".join(problems))
    return _refusal(request, 400, str(error))


def _refusal(request: Request, status: int, message: str) -> Response:
    if is_page(request):
        return pages.problem_page(request, status, message)
    text = message.encode(errors="backslashreplace").decode()
    return JSONResponse({"success": False, "error": text}, status)
