"""The public functions that `yoked` exports, one module per command."""
