"""An address that is given in the wrong place must not come back in the error, password and all."""

import sys
from typing import Any

from typer.core import TyperGroup


def censored(message: str) -> str:
    for argument in sys.argv[1:]:
        if ":" in argument and argument in message:
            from stream.media.address import Address

            message = message.replace(argument, Address(argument).name)
    return message


class CensoringGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = censored(message)
            raise
