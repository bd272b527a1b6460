"""Making a site."""

from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    data: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="DATA",
            help="Learn from a labelled table, or a folder with a subfolder of frames per type.",
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The table's column of froth types.")
    ] = None,
) -> None:
    """Make a working site, from the starter or from a plant's own data."""
    from frothexpert.errors import InputError
    from frothexpert.site import folders, networks, open_site
    from frothexpert.ui.terminal import make_console, plain

    if data is not None:
        from frothexpert.ui.commands.learning import init_from

        init_from(folder, data, label)
        return
    if label is not None:
        raise InputError("--label names a column of a table", cure="Give the table with --from.")
    with folders.new_site(folder) as draft:
        folders.copy_starter(draft)
        networks.in_service(open_site(draft))
    console = make_console()
    console.print(plain(f"Made a site in {folder}, with its network trained."), soft_wrap=True)
    console.print(
        "Its knowledge/ and rules/ are model-written and not reviewed for your plant: edit them, "
        "then run `check` and `test`."
    )
    console.print(plain(f'Try: frothexpert --site "{folder}" advise'), soft_wrap=True)


COMMANDS = {"init": init}
