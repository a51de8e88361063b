"""The stored formats: JSON Lines journals, Parquet tables and safetensors arrays."""
