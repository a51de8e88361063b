import pytest
import zmq
from hypothesis import settings
from playwright.sync_api import sync_playwright

import yoked
from yoked.stimuli.renderers.psychopy.environment import is_psychopy_available, prepare_interpreter

from helpers import find_program, get_shared_path, require_dependency
from participant import start_display
from study_files import StudyDirectory

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile(
    "fuzz", max_examples=3000, phases=["generate"], deadline=None, database=None
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def people():
    """The records of the participants of Tuzsus et al. (2024)."""
    payoff_columns = ",".join(f"reward_b{arm}" for arm in "1234")
    records = yoked.import_records(
        get_shared_path("datasets/tuzsus2024/data_chakroun_wiehler.csv"),
        task="restless",
        columns={"player": "vp", "group": "study", "payoffs": payoff_columns},
    )
    return records[records["group"] == "chakroun"]


@pytest.fixture(scope="session")
def published_networks():
    """The records of the networks of Tuzsus et al. (2024)."""
    payoff_columns = ",".join(f"payoff_{arm}" for arm in "1234")
    return yoked.import_records(
        get_shared_path("datasets/tuzsus2024/rnn_runs.csv"),
        task="restless",
        group="rnn",
        columns={"player": "run", "individual": "network", "payoffs": payoff_columns},
    )


@pytest.fixture(scope="session")
def walks():
    """The paths of the three schedule files of Daw et al. (2006)."""
    return [get_shared_path(f"datasets/tuzsus2024/Daw2006_payoffs{number}.csv") for number in "123"]


@pytest.fixture
def connect():
    """A function that opens a plain REQ socket, as a third-party agent would."""
    context = zmq.Context()
    sockets = []

    def open_socket(address):
        socket = context.socket(zmq.REQ)
        sockets.append(socket)
        socket.rcvtimeo = 20_000
        socket.connect(address)
        return socket

    yield open_socket
    context.destroy(linger=0)


@pytest.fixture
def open_report():
    """A function that opens a report in Chromium, and returns the page.

    It asserts that the page logs nothing, requests no other file and renders all its images.
    """
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))

        def open_page(path):
            page = browser.new_page()
            request_urls = []
            messages = []
            page.on("request", lambda request: request_urls.append(request.url))
            page.on("console", lambda message: messages.append(message.text))
            page.on("dialog", lambda dialog: messages.append(dialog.message))
            page.goto(path.as_uri())
            assert [url for url in request_urls if not url.startswith("data:")] == [path.as_uri()]
            assert messages == []
            assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
            return page

        yield open_page


@pytest.fixture
def psychopy_python():
    """The path of the interpreter that has PsychoPy."""
    require_dependency(is_psychopy_available(), "PsychoPy, from `make lab`")
    return prepare_interpreter().path


@pytest.fixture
def display(psychopy_python, tmp_path):
    """The environment variables for a virtual X display, with the pointer at its center."""
    with start_display(tmp_path / "home") as environment:
        yield environment


@pytest.fixture
def import_text(tmp_path):
    """A function that imports the text of a CSV file as restless records."""

    def write_and_import(text, **options):
        path = tmp_path / "study.csv"
        path.write_bytes(text.encode())
        return yoked.import_records(path, task="restless", **options)

    return write_and_import


@pytest.fixture
def study_directory(tmp_path, monkeypatch):
    return StudyDirectory(tmp_path, monkeypatch)
