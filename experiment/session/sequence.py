"""The sequence of task blocks and forms in one session of a study.

In each function, `blocks` is the result of `Study.resolve_blocks`.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from yoked.core.errors import YokedError
from yoked.experiment.session.block_order import (
    BlockReference,
    OrderEntry,
    apply_order,
    check_orders,
)
from yoked.experiment.session.forms import FormBlock, check_form_blocks
from yoked.experiment.session.study import ResolvedBlock, Study
from yoked.experiment.session.visits import includes_visit

type BlockSequence = list[ResolvedBlock | FormBlock]


def insert_forms(study: Study, blocks: Sequence[ResolvedBlock]) -> BlockSequence:
    """Return `blocks` together with the forms of `study`, in the file's order."""
    sequence: BlockSequence = list(blocks)
    for entry in study.forms:
        sequence.insert(entry.index, entry.form)
    return sequence


def make_sequence(
    study: Study,
    blocks: Sequence[ResolvedBlock],
    order: Sequence[BlockReference],
    visit: int | None,
) -> BlockSequence:
    """Return the task blocks and the forms of `visit`, in one of the counterbalanced orders."""
    all_blocks = insert_forms(study, blocks)
    sequence: BlockSequence = []
    for index in apply_order(_list_order_entries(all_blocks), order):
        match all_blocks[index]:
            case ResolvedBlock() as block if includes_visit(block.block.visits, visit):
                sequence.append(replace(block, block=block.block.select_visit(visit)))
            case FormBlock() as form if includes_visit(form.visits, visit):
                sequence.append(form)
    return sequence


def check_sequences(study: Study, blocks: Sequence[ResolvedBlock]) -> None:
    """Raise for an invalid order, or if a consent follows a recorded block in any session."""
    orders = study.counterbalance.orders
    check_orders(_list_order_entries(insert_forms(study, blocks)), orders)
    for order, visit in product([(), *orders], study.list_visits()):
        try:
            check_form_blocks(make_sequence(study, blocks, order, visit))
        except YokedError as error:
            prefix = f"in the order {list(order)}, " if order else ""
            raise YokedError(f"{prefix}{error}") from None


def _list_order_entries(sequence: BlockSequence) -> list[OrderEntry]:
    return [
        OrderEntry((block.number, block.block.task))
        if isinstance(block, ResolvedBlock)
        else OrderEntry((block.name,), block.moves_with)
        for block in sequence
    ]
