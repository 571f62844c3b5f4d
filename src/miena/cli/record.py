"""`miena record`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from miena.cli.analyze import DataFolder
from miena.cli.terminal import say
from miena.errors import RecordError

record = Typer(help="Back up the patient record, and restore it.", no_args_is_help=True)


@record.command()
def backup(file: Annotated[Path, Argument(help="A new file.")], data: DataFolder = None) -> None:
    """Copy the whole record to one file. The server may keep running."""
    from miena.record.database import Database, record_path

    if not record_path(data).exists():
        raise RecordError(
            f"There is no record at {record_path(data)}. Name its folder with --data."
        )
    with closing(Database(data)) as database:
        database.back_up(file)
    say(f"Backed up to {file}")


@record.command()
def restore(file: Annotated[Path, Argument(help="A backup.")], data: DataFolder = None) -> None:
    """Put a backup into a record that has no patients yet."""
    from miena.record.database import Database

    with closing(Database(data)) as database:
        database.restore(file)
    say(f"Restored into {database.folder}")
