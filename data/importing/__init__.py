"""Reading and validating tables from other programs, independently of the task."""
