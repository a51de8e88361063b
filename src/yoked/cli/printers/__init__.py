"""Printers, which write a command's result to the terminal. They defer heavy imports."""
