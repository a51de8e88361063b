"""The remote protocol, over ZeroMQ, between a task and an agent in another process."""
