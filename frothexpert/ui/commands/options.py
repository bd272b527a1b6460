"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from frothexpert.site import Site

Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
CellName = Annotated[
    str | None, typer.Option("--cell", metavar="NAME", help="Needed where a site has several.")
]
Ore = Annotated[
    str | None, typer.Option("--ore", metavar="NAME", help="In place of the cell's own.")
]


def site_folder(context: typer.Context) -> Path | None:
    """What `--site` gave."""
    folder: Path | None = context.obj
    return folder


def chosen_site(context: typer.Context) -> "Site":
    from frothexpert.site import open_site

    return open_site(site_folder(context))
