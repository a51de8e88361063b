"""The programs that draw the steps of a session and collect the responses."""
