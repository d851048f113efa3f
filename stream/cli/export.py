"""The command that writes a log again from its record."""

from typing import Annotated

import typer


def export(
    log: Annotated[str | None, typer.Argument(metavar="[CSV]", help="The visit log.")] = None,
    log_option: Annotated[
        str, typer.Option("--log", metavar="CSV", help="The same, as an option.")
    ] = "visits.csv",
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="CSV", help="A new file, in place of the log."),
    ] = None,
) -> None:
    """Write the whole log again, with every visit that its record holds."""
    from stream.store.export import export_log

    count = export_log(log or log_option, output)
    typer.echo(f"Wrote {count} visit(s) to {output or log or log_option}")
