"""The importer for the beads task, from a table with one row per bead."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from yoked.core.errors import YokedError, format_list
from yoked.data.grouping import Groups
from yoked.data.importing.choices import decode_choices, normalize_label, read_normalized_labels
from yoked.data.importing.columns import RESPONSE_PATTERNS, ColumnPatterns
from yoked.data.importing.numbers import BLANK_VALUES
from yoked.data.schema import MISS, UNIT_COLUMNS
from yoked.experiment.importers.base import Importer, TaskRecords
from yoked.experiment.importers.blocks import BlockPolicy, map_block_column
from yoked.experiment.importers.context import ImportContext
from yoked.experiment.task import Ints
from yoked.experiment.tasks.beads import BLUE, DRAW, Beads

_COLOUR_COUNT = 2
_MIN_Q_TOLERANCE = 0.08
_Q_TOLERANCE_SCALE = 2.5
"""Divided by the root of the bead count, this is at least five standard errors of a proportion."""


class BeadsImporter(Importer):
    column_patterns: ClassVar[ColumnPatterns] = {
        **RESPONSE_PATTERNS,
        "trial": ("sequence", "trial"),
        "step": ("beadnumber|step|drawnumber",),
        "bead": ("bead|beadcolou?r", "colou?r"),
        "urn": ("urn|jar",),
    }

    def prepare_context(self, context: ImportContext) -> ImportContext:
        return map_block_column(context, BlockPolicy.USUALLY_BREAKS)

    def read_records(self, context: ImportContext) -> TaskRecords:
        context.require_setting("q")
        context.mapping.require_column("trial", ", which numbers the sequences")
        trials = context.read_trials()
        sequences = Groups(trials, [*UNIT_COLUMNS, "episode", "trial"])
        steps = _read_steps(context, sequences)
        task = Beads.parse({"trials": trials["trial"].max() + 1, **context.settings})

        labels = context.options.choices or _infer_labels(context)
        actions = context.read_choices(task.actions, labels).actions
        beads = _read_colours(context, "bead", labels[:_COLOUR_COUNT])
        urns = _read_colours(context, "urn", labels[:_COLOUR_COUNT])
        _validate_draws(context, task, sequences, steps, actions)
        _validate_q(context, task, beads, urns)
        blue_counts = sequences.count_cumulatively(beads == BLUE, sequences.compute_order(steps))
        if _has_own_colour_codes(context, "bead", labels[:_COLOUR_COUNT]):
            _validate_guesses(context, actions, 2 * blue_counts - (steps + 1))

        task_columns = {
            "action": actions,
            "reward": task.compute_rewards(actions, urns),
            "draws": steps + 1,
            "blue": blue_counts,
            "bead": beads,
            "urn": urns,
        }
        records = context.build_records(trials.assign(step=steps), task_columns)
        # A sequence that is absent from the file still showed its first bead.
        return TaskRecords(task, records.assign(draws=records["draws"].fillna(1)))


def _read_steps(context: ImportContext, sequences: Groups) -> Ints:
    """Return each bead's zero-based position in its sequence, shape (row_count,)."""
    column = context.mapping.get_column("step")
    if not column:
        return sequences.compute_positions(sequences.compute_order())
    reason = "does not count its sequence's beads"
    bead_numbers = context.table.read_integers(column, reason)
    steps = bead_numbers - bead_numbers.min()
    expected_steps = sequences.compute_positions(sequences.compute_order(steps))
    context.table.raise_if_invalid(steps != expected_steps, column, reason)
    return expected_steps


def _infer_labels(context: ImportContext) -> list[str]:
    """Return the two colours in the bead column, which are interchangeable, and then "draw"."""
    values = context.table.encode_column(context.mapping.require_column("bead")).values
    colours = {normalize_label(value) for value in values}.difference(BLANK_VALUES)
    if len(colours) != _COLOUR_COUNT or any(colour[0].isdigit() for colour in colours):
        raise YokedError(
            f"the beads in {context.table.source_name} are {format_list(sorted(colours), 6)}; list "
            "the codes of the two colours and of a draw in `choices`, such as blue,green,draw",
            parameter="choices",
        )
    return [*_sort_colours(colours), "draw"]


def _sort_colours(colours: Iterable[str]) -> list[str]:
    return sorted(colours, key=lambda colour: (colour != "blue", colour))


def _list_colour_codes(context: ImportContext, key: str) -> set[str]:
    labels = read_normalized_labels(context.table, context.mapping.require_column(key))
    return {str(label) for label in np.unique(labels) if label}


def _has_own_colour_codes(context: ImportContext, key: str, guess_labels: Sequence[str]) -> bool:
    """Return whether the column of `key` codes the colours otherwise than the guesses do."""
    return not _list_colour_codes(context, key) <= set(map(normalize_label, guess_labels))


def _read_colours(context: ImportContext, key: str, labels: Sequence[str]) -> Ints:
    """Decode the column of `key` with the guesses' `labels`, or else with its own sorted codes."""
    column = context.mapping.require_column(key)
    if _has_own_colour_codes(context, key, labels):
        codes = _list_colour_codes(context, key)
        if len(codes) < _COLOUR_COUNT:
            codes = _list_colour_codes(context, "bead") | _list_colour_codes(context, "urn")
        if len(codes) != _COLOUR_COUNT:
            raise YokedError(
                f"column {column!r} of {context.table.source_name} holds "
                f"{format_list(sorted(codes), 6)}, which are not two colours; check --column {key}="
            )
        pairs = zip(_sort_colours(codes), labels, strict=True)
        context.notes[f"{key} colours"] = ", ".join(f"{code} = {label}" for code, label in pairs)
        labels = _sort_colours(codes)
    colours = decode_choices(context.table, column, _COLOUR_COUNT, labels).actions
    context.table.raise_if_invalid(colours == MISS, column, "is not a colour")
    return colours.astype(np.int64)


def _validate_draws(
    context: ImportContext, task: Beads, sequences: Groups, steps: Ints, actions: Ints
) -> None:
    """Require that sequences end within `max_draws`, and that only a draw continues one."""
    column = context.mapping.require_column("choice")
    is_draw = actions == DRAW
    context.table.raise_if_invalid(
        steps + is_draw >= task.max_draws, column, "goes past the last bead; check --set max_draws="
    )
    has_next_bead = steps < sequences.broadcast(sequences.sizes - 1)
    context.table.raise_if_invalid(
        has_next_bead & ~is_draw, column, "is not a draw, yet more beads follow"
    )


def _validate_guesses(context: ImportContext, actions: Ints, count_differences: Ints) -> None:
    """Require that most guesses follow the beads, which shows that `choices` has the right order.

    Parameters
    ----------
    count_differences : ndarray, shape (row_count,)
        The number of beads of the first colour so far, minus that of the second.
    """
    is_informative = (actions != DRAW) & (actions != MISS) & (count_differences != 0)
    is_contrary = ((actions == BLUE) != (count_differences > 0))[is_informative]
    if is_contrary.sum() > len(is_contrary) / 2:
        raise YokedError(
            f"{is_contrary.mean():.0%} of the guesses in {context.table.source_name} contradict "
            f"the beads, with the colours {context.notes['bead colours']}; swap the first two "
            "values of `choices`",
            parameter="choices",
        )


def _validate_q(context: ImportContext, task: Beads, beads: Ints, urns: Ints) -> None:
    observed_q = np.mean(beads == urns)
    tolerance = max(_MIN_Q_TOLERANCE, _Q_TOLERANCE_SCALE / np.sqrt(len(beads)))
    if abs(observed_q - task.q) > tolerance:
        raise YokedError(
            f"{observed_q:.0%} of the beads in {context.table.source_name} have their urn's "
            f"colour, which contradicts q={task.q:g}; correct it with --set q="
        )
