"""Installs PsychoPy's environment without opening a window, for `make lab`."""

import sys

from yoked.core.errors import YokedError
from yoked.core.logs import get_logger
from yoked.stimuli.renderers.psychopy.process import start_renderer_process

if __name__ == "__main__":
    try:
        with start_renderer_process() as process:
            version = process.request("get_version")["version"]
    except YokedError as error:
        sys.exit(f"yoked: {error}")
    get_logger("yoked").info("PsychoPy %s is ready in %s.", version, process.interpreter.path)
