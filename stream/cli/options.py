"""Options that several commands share."""

from typing import Annotated

from typer import Option

GalleryFile = Annotated[
    str | None,
    Option(
        "--gallery",
        metavar="FILE",
        envvar="FACESTREAM_GALLERY",
        help="The gallery; by default, one in your data folder.",
    ),
]
Logs = Annotated[
    list[str] | None,
    Option("--log", metavar="CSV", help="Also change this log, if it was moved or is another's."),
]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read a date such as 01/02/2024.")
]
Quick = Annotated[
    bool, Option("--quick", help="Decode a recording only around a face or a change.")
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Cores for a folder; all by default.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Read a folder on this Dask cluster.")
]
Mqtt = Annotated[
    str | None,
    Option(metavar="URL", envvar="FACESTREAM_MQTT", help="Tell Home Assistant, by this broker."),
]
Webhooks = Annotated[
    list[str] | None, Option("--webhook", metavar="URL", help="Post each event here.")
]
Host = Annotated[
    str | None, Option("--host", metavar="HOST", help="Listen here; 0.0.0.0 for the whole network.")
]
Port = Annotated[
    int | None, Option("--port", min=0, max=65535, metavar="PORT", help="8765 by default.")
]
KeepDays = Annotated[
    float | None, Option(min=0, metavar="N", help="How long to keep faces; 30 until it is given.")
]
MinSize = Annotated[int, Option(metavar="PX", help="The smallest face to look for; 16 or more.")]
FalseAccept = Annotated[
    float, Option(metavar="RATE", help="The chance that a stranger gets anyone's name.")
]
CascadeFile = Annotated[
    str | None, Option("--cascade", metavar="FILE", help="A cascade from train-cascade.")
]
AlignerFile = Annotated[
    str | None, Option("--aligner", metavar="FILE", help="An aligner from train-aligner.")
]
RecogniserFile = Annotated[
    str | None, Option("--recogniser", metavar="FILE", help="A model from train-recogniser.")
]
Rotate = Annotated[
    int | None, Option(metavar="DEGREES", help="Turn video clockwise; by default, go by the faces.")
]
Aspect = Annotated[
    str | None, Option(metavar="W:H", help="The video's true shape; by default, go by the faces.")
]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="Where the recorder's clock was, as Europe/Berlin.")
]
TrueRate = Annotated[
    float | None, Option("--rate", metavar="FPS", help="The rate that a time-lapse was filmed at.")
]
