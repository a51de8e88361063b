"""Records as a BIDS data set, or as events next to the recordings of an existing one."""

from yoked.data.exporting.bids.dataset import write_bids

__all__ = ["write_bids"]
