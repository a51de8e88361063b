"""Adding the fits of one call to a directory that may hold those of earlier calls."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock

from yoked.core.errors import YokedError, format_list
from yoked.core.logs import get_logger
from yoked.data.blinding import has_both_namings
from yoked.data.exporting.outputs import Outputs, encode_csv
from yoked.data.loading import load
from yoked.data.storage import tables
from yoked.data.units import find_changed_units, select_units
from yoked.modeling.inference.batches import Batch, Entry, Provenance
from yoked.modeling.inference.fit_files import get_fit_path, is_saved, read_fit_metadata
from yoked.modeling.inference.results import FIT_TABLE_NAMES, INDEX_FILE_NAME, Fits

logger = get_logger(__name__)


def check_can_add(directory: Path, records: pd.DataFrame, provenance: Provenance) -> None:
    """Raise, before any sampling, if new fits cannot share `directory` with what it holds."""
    _check_compatibility(directory, _open_stored_fits(directory), records, provenance)


def _open_stored_fits(directory: Path) -> Fits | None:
    return Fits(directory) if (directory / INDEX_FILE_NAME).exists() else None


def _check_compatibility(
    directory: Path, stored_fits: Fits | None, records: pd.DataFrame, provenance: Provenance
) -> None:
    outputs = Outputs(directory / INDEX_FILE_NAME, "fit")
    if stored_fits and not outputs.has_manifest:
        try:
            expected_tables = _encode_tables(stored_fits)
        except YokedError:
            # Some draws are missing, so the tables cannot be verified.
            expected_tables = {}
        outputs.adopt_files(expected_tables)
    names = [name for name in FIT_TABLE_NAMES if name != "population" or provenance.is_hierarchical]
    outputs.raise_if_occupied({f"{name}.csv": b"" for name in names})
    if stored_fits is None:
        return
    if has_both_namings(stored_fits.records, records):
        raise YokedError(
            f"{directory} would hold the same visits both blinded and with their conditions "
            "named; give another --out, or name the conditions of blinded fits with "
            "`yoked compare --participants`"
        )
    stored_options = _get_shared_options(stored_fits.records, stored_fits.batches[0].provenance)
    for name, requested_value in _get_shared_options(records, provenance).items():
        if stored_options[name] != requested_value:
            raise YokedError(
                f"{directory} holds fits with {name}={stored_options[name]}, which cannot share "
                f"tables with fits with {name}={requested_value}; give another --out"
            )


def add_batch(directory: Path, records: pd.DataFrame, batch: Batch) -> Fits:
    """Write the index and the tables of `batch` and of all earlier fits that are still valid."""
    with FileLock(directory / f".{INDEX_FILE_NAME}.lock"):
        stored_fits = _open_stored_fits(directory)
        _check_compatibility(directory, stored_fits, records, batch.provenance)
        batches = [batch]
        if stored_fits is not None:
            valid_batches = _select_valid_batches(stored_fits, records, batch)
            retained_units = _collect_units(valid_batches) - _collect_units([batch])
            if retained_units:
                records = load([select_units(stored_fits.records, retained_units), records])
            batches = [*valid_batches, batch]
        index = {"batches": [indexed_batch.to_json() for indexed_batch in batches]}
        tables.write_table(
            [records], directory / INDEX_FILE_NAME, index, format_name="fits", replace=True
        )
        fits = Fits(directory)
        omitted_names = [] if fits.populations else ["population.csv"]
        Outputs(directory / INDEX_FILE_NAME, "fit").write_files(_encode_tables(fits), omitted_names)
    return fits


def _get_shared_options(records: pd.DataFrame, provenance: Provenance) -> dict[str, object]:
    """Return the options in which fits must agree for their scores to be comparable."""
    return {
        "task": records["task"].iloc[0],
        "hierarchical": provenance.is_hierarchical,
        "holdout": provenance.holdout,
    }


def _encode_tables(fits: Fits) -> dict[str, bytes]:
    return {
        "parameters.csv": encode_csv(fits.parameters),
        "scores.csv": encode_csv(fits.scores),
        "population.csv": encode_csv(fits.population),
    }


def _collect_units(batches: list[Batch]) -> set[tuple[str, str, str]]:
    return {entry.player_key.unit for batch in batches for entry in batch.entries}


def _select_valid_batches(
    stored_fits: Fits, records: pd.DataFrame, new_batch: Batch
) -> list[Batch]:
    """Return the stored fits that `new_batch` does not repeat, and whose data are unchanged."""
    directory = stored_fits.directory
    changed_units = set(find_changed_units(stored_fits.records, records, ["settings"]))
    new_keys = {(entry.player_key.unit, entry.model): entry.key for entry in new_batch.entries}
    new_labels = {entry.player_key.unit: entry.player_key for entry in new_batch.entries}

    def is_outdated(entry: Entry) -> bool:
        is_deleted = bool(entry.key) and not get_fit_path(directory, entry.key).exists()
        is_repeated = (entry.player_key.unit, entry.model) in new_keys
        return is_deleted or is_repeated or entry.player_key.unit in changed_units

    valid_batches = []
    replaced_entries = []
    for batch in stored_fits.batches:
        outdated_entries = set(filter(is_outdated, batch.entries))
        population_keys = batch.population_keys
        if population_keys:
            # The players of a hierarchical fit are valid only together.
            outdated_models = {entry.model for entry in outdated_entries}
            outdated_entries = {entry for entry in batch.entries if entry.model in outdated_models}
            population_keys = _select_valid_populations(directory, population_keys, outdated_models)
        valid_entries = [
            entry._replace(player_key=new_labels.get(entry.player_key.unit, entry.player_key))
            for entry in batch.entries
            if entry not in outdated_entries
        ]
        if valid_entries:
            valid_batches.append(
                replace(batch, entries=valid_entries, population_keys=population_keys)
            )
        replaced_entries += [
            entry
            for entry in outdated_entries
            if new_keys.get((entry.player_key.unit, entry.model)) != entry.key
        ]
    _log_changes(directory, replaced_entries, valid_batches)
    return valid_batches


def _select_valid_populations(
    directory: Path, population_keys: list[str], outdated_models: set[str]
) -> list[str]:
    return [
        key
        for key in population_keys
        if is_saved(directory, key)
        and read_fit_metadata(get_fit_path(directory, key))["model"] not in outdated_models
    ]


def _log_changes(
    directory: Path, replaced_entries: list[Entry], valid_batches: list[Batch]
) -> None:
    if replaced_entries:
        description = _describe_entries(replaced_entries)
        logger.warning("Replaced %s, made with other data or settings.", description)
    if valid_entries := [entry for batch in valid_batches for entry in batch.entries]:
        description = _describe_entries(valid_entries)
        logger.info("Kept %s; the tables in %s hold them too.", description, directory)


def _describe_entries(entries: list[Entry]) -> str:
    models = format_list(sorted({entry.model for entry in entries}), 4)
    players = format_list(sorted({entry.player_key.player for entry in entries}), 4)
    return f"{len(entries)} earlier fits ({models}; players {players})"
