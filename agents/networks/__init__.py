"""Recurrent networks: architectures, training and checkpoints."""
