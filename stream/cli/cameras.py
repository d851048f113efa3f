"""The commands for cameras."""

from typing import Annotated

from typer import Argument, Option

from stream.core.cells import printable


def cameras() -> None:
    """List this computer's cameras. Give `run` a camera's number, or camera:NAME."""
    from stream.media.cameras import list_cameras, modes_of
    from stream.media.modes import USUAL_SIZE, listing

    lines = []
    for camera in list_cameras():
        modes = listing(modes_of(camera.device, USUAL_SIZE))
        lines.append(f"{camera.number}  {camera.name}" + f"  ({modes})" * bool(modes))
    print(printable("\n".join(lines)) or "No cameras found.")


def trust(
    address: Annotated[str, Argument(help="An https:// or rtsps:// address; no password needed.")],
    any_certificate: Annotated[
        bool, Option("--any", help="Do not check its certificate at all.")
    ] = False,
) -> None:
    """Trust the certificate that a camera has signed for itself."""
    from stream.media import trust

    print(trust.trust(address, any_certificate))
