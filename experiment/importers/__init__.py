"""Converting tables from other programs to records, with one importer per task type."""
