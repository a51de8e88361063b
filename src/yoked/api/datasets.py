"""`yoked datasets`."""

from collections.abc import Sequence
from typing import Annotated

lazy import pandas as pd

from yoked.api.options import Argument, Option, Syntax, document_parameters
lazy from yoked.data import datasets as catalogue


@document_parameters
def datasets(
    names: Annotated[
        Sequence[str],
        Argument("The data sets to download.", metavar="[NAME...]", syntax=Syntax.STRINGS),
    ] = (),
    *,
    mirror: Annotated[str | None, Option("Replaces GitHub's address.", metavar="URL")] = None,
) -> pd.DataFrame:
    """List public data sets, or download them.

    Returns
    -------
    DataFrame
        One row per data set. With `names`, only those, with their files in the column `paths`.
    """
    table = catalogue.datasets()
    if not names:
        return table
    names = [names] if isinstance(names, str) else list(names)
    paths = [catalogue.download(name, mirror=mirror or catalogue.GITHUB_URL) for name in names]
    table = table.set_index("name").loc[names].reset_index()
    return table.assign(paths=pd.Series(paths))
