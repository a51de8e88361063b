"""Writing records and results for other programs: CSV, BIDS and hBayesDM."""
