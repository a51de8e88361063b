"""The claims of Averbeck (2015), with one module per task."""
