"""Whose certificate a stream may have: an authority's, or the one that the user has trusted."""

from __future__ import annotations

import hashlib
import os
import re
import socket
import ssl
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import certifi

from stream.core.errors import FacestreamError
from stream.core.private import data_folder, private_folder
from stream.core.safe_files import replace_file, writing
from stream.media.secrets import without_secrets

_USUAL_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
_TIMEOUT_S = 10
_NO_CHECK = "any certificate"


class Server(NamedTuple):
    scheme: str
    host: str
    port: int

    @staticmethod
    def of(url: str) -> Server | None:
        """None unless it is reached by TLS."""
        try:
            parts = urlsplit(without_secrets(url))
            if parts.scheme in _USUAL_PORTS and parts.hostname:
                return Server(
                    parts.scheme, parts.hostname, parts.port or _USUAL_PORTS[parts.scheme]
                )
        except ValueError:
            pass
        return None

    @property
    def file(self) -> Path:
        """Holds the name on its certificate, and then that certificate."""
        host = re.sub(r"[^\w.-]", "-", self.host)
        return data_folder() / "trusted" / f"{host}_{self.port}.pem"

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def tls_options(url: str) -> dict[str, str]:
    """For FFmpeg. A plain address gets them too, since it may redirect."""
    server = Server.of(url)
    if server is None or not server.file.exists():
        authorities = ssl.get_default_verify_paths().cafile or certifi.where()
        return {"tls_verify": "1", "ca_file": authorities}
    with writing(server.file):
        name = server.file.read_text(errors="replace").partition("\n")[0]
    if name == _NO_CHECK:
        return {"tls_verify": "0"}
    return {"tls_verify": "1", "ca_file": str(server.file), "verifyhost": name}


def tls_context(url: str) -> ssl.SSLContext:
    """The same rules, for Python's own connections."""
    options = tls_options(url)
    if "verifyhost" in options:
        return _trusting_only(Path(options["ca_file"]).read_text().partition("\n")[2])
    context = ssl.create_default_context(cafile=options.get("ca_file"))
    if options["tls_verify"] == "0":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def how_to_trust(server: Server) -> str:
    if server.file.exists():
        return (
            "its certificate has changed or run out since you trusted it, or the connection "
            f"failed. If you know why, run `facestream trust {server}` again, or with --any"
        )
    return (
        "its certificate is not trusted, or the connection failed. If it is your own camera, "
        f"run `facestream trust {server}`"
    )


def trust(url: str, any_certificate: bool) -> str:
    """Remembers the certificate that it shows now, and says what was done. Sends no password."""
    if not (server := Server.of(url)):
        raise FacestreamError("give the stream's address, which starts with https:// or rtsps://")
    if any_certificate:
        content, done = _NO_CHECK, "any certificate, so its password can be intercepted"
    else:
        certificate = _certificate_of(server)
        fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).digest().hex(":")
        content = f"{_name_on(certificate, server)}\n{certificate}"
        done = f"the certificate with the SHA-256 fingerprint\n{fingerprint.upper()}"
        if os.name == "nt":  # There, FFmpeg asks only the system's own store.
            done += f'\nTo finish, run: certutil -user -addstore Root "{server.file}"'
    with writing(server.file):
        private_folder(data_folder())
        server.file.parent.mkdir(exist_ok=True)
        replace_file(server.file, content.encode())
    return f"{server} is trusted with {done}\nTo take that back, delete {server.file}"


def _certificate_of(server: Server) -> str:
    try:
        return ssl.get_server_certificate((server.host, server.port), timeout=_TIMEOUT_S)
    except (OSError, UnicodeError) as error:
        raise FacestreamError(f"{server}: {getattr(error, 'strerror', None) or error}") from None


def _trusting_only(certificate: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=certificate)
    return context


def _name_on(certificate: str, server: Server) -> str:
    """A camera's own certificate seldom has the name or the number that it is reached by."""
    context = _trusting_only(certificate)
    try:
        with (
            socket.create_connection((server.host, server.port), _TIMEOUT_S) as plain,
            context.wrap_socket(plain, server_hostname=server.host) as secure,
        ):
            fields: Any = secure.getpeercert()
    except OSError as error:
        cause = getattr(error, "verify_message", None) or error.strerror
    else:
        names = [name for kind, name in fields.get("subjectAltName", ()) if kind[:2] in "DNS IP"]
        names += [name for ((kind, name), *_) in fields["subject"] if kind == "commonName"]
        if names:
            return str(names[0]).replace("*", "any")
        cause = "it has no name"
    raise FacestreamError(
        f"{server}: its certificate cannot be checked ({cause}). Have the camera make a new one, "
        "or give --any to do without the check"
    )
