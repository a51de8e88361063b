"""Tasks, the Player interface, the task loop, live sessions and the remote protocol."""
