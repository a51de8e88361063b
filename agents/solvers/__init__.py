"""Normative solvers: the value of every action in any state of a task."""
