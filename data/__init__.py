"""Trial records: their schema, storage, import and export."""
