"""`yoked keys`."""

from pathlib import Path
from typing import Annotated

from yoked.api.options import Argument, Syntax, document_parameters
lazy from yoked.core.files import PathLike
lazy from yoked.experiment.remote.sockets import make_keys


@document_parameters
def keys(
    directory: Annotated[PathLike, Argument("The directory to write to.", syntax=Syntax.PATH)],
) -> None:
    """Generate the CURVE keys for a remote agent on another machine."""
    make_keys(Path(directory))
