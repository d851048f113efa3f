"""The command that lists cameras."""


def cameras() -> None:
    """List this computer's cameras. Give `run` a camera's number, or camera:NAME."""
    from stream.media.cameras import list_cameras

    lines = [f"{camera.number}  {camera.name}" for camera in list_cameras()]
    print("\n".join(lines) or "No cameras found.")
