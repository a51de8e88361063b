"""The checks of `yoked doctor` that run in PsychoPy's process."""

from collections.abc import Iterator, Sequence

from yoked.api.system_checks import CheckResult
from yoked.core.errors import YokedError
from yoked.experiment.session.equipment import MarkerPorts, Scanner
from yoked.experiment.session.study import Study
from yoked.stimuli.flow.key_check import KeyCheck, wait_for_keys
from yoked.stimuli.protocol import DisplayInfo, Renderer, RendererConfig, run_flow
from yoked.stimuli.renderers.psychopy.client import open_window
from yoked.stimuli.renderers.psychopy.process import MarkerPortError, start_renderer_process
from yoked.stimuli.scenes import list_response_keys
from yoked.stimuli.screen_spec import WindowScreenSpec

_MIN_REFRESH_RATE = 48
_MAX_REFRESH_RATE = 250
_KEY_TIMEOUT_SECONDS = 10
_ATTENDED_TRIGGER_TIMEOUT_SECONDS = 60


def check_equipment(study: Study) -> list[CheckResult]:
    """Check PsychoPy, which is installed if needed, and then the screen and ports of `study`."""
    monitor_number, keys = _read_screen_settings(study)
    try:
        with start_renderer_process() as process:
            version = process.request("get_version")["version"]
            port_names = process.request("list_ports")["port_names"]
            port_error = None
            try:
                process.request("open_ports", study.markers.model_dump())
            except MarkerPortError as error:
                port_error = error
    except YokedError as error:
        detail, _, hint = str(error).rpartition("; ")
        return [CheckResult("PsychoPy", "failed", detail, hint)]
    results = [CheckResult("PsychoPy", "ok", f"{version} in {process.interpreter.path}")]
    try:
        with open_window(RendererConfig(monitor_number=monitor_number)) as renderer:
            results += _check_display(renderer.display_info)
            results += check_input(renderer, keys, study.scanner)
    except YokedError as error:
        hint = "use the machine's own screen, with its graphics driver installed"
        results.append(CheckResult("display", "failed", str(error), hint))
    return [*results, _check_ports(study.markers, port_names, port_error)]


def check_input(
    renderer: Renderer, keys: Sequence[str], scanner: Scanner | None
) -> Iterator[CheckResult]:
    """Wait for each of `keys`, and then for the trigger of `scanner`."""
    pressed_keys: list[str] = []
    has_trigger = False
    if keys:
        flow = wait_for_keys("Press each of these keys:", keys, _KEY_TIMEOUT_SECONDS)
        key_check = run_flow(flow, renderer)
        has_trigger = scanner is not None and scanner.trigger in key_check.received_keys
        pressed_keys = [
            key for key in key_check.received_keys if not scanner or key != scanner.trigger
        ]
        yield _evaluate_keys(keys, key_check.missing_keys, pressed_keys)
    if scanner:
        trigger_check = KeyCheck([], [scanner.trigger])
        if not has_trigger:
            timeout = _ATTENDED_TRIGGER_TIMEOUT_SECONDS if pressed_keys else _KEY_TIMEOUT_SECONDS
            flow = wait_for_keys("Start the scanner. Its trigger is:", [scanner.trigger], timeout)
            trigger_check = run_flow(flow, renderer)
        yield _evaluate_trigger(scanner, trigger_check, keys)


def _read_screen_settings(study: Study) -> tuple[int, list[str]]:
    """Validate `study` for the screen, and return its monitor's number and its distinct keys."""
    if not study.blocks:
        presentation = study.resolve_presentation({})
        key_count = len(presentation.keys.split(",")) if presentation.keys else 0
        keys = [*presentation.list_keys(key_count), *presentation.list_rating_keys()]
        return presentation.monitor, list(dict.fromkeys(keys))
    blocks = study.resolve_blocks({}, lambda block: WindowScreenSpec().check_block(study, block))
    keys = []
    for block in blocks:
        keys += list_response_keys(block.task, block.presentation)
        keys += block.presentation.list_rating_keys()
    return blocks[0].presentation.monitor, list(dict.fromkeys(keys))


def _check_display(display_info: DisplayInfo) -> list[CheckResult]:
    refresh_rate = display_info.refresh_rate
    return [
        CheckResult("display", "ok", f"{display_info.width}×{display_info.height}"),
        CheckResult(
            "refresh rate",
            "ok" if _MIN_REFRESH_RATE <= refresh_rate <= _MAX_REFRESH_RATE else "warning",
            f"{refresh_rate:.1f} frames per second",
            "turn on vertical sync in the graphics driver, and use no remote desktop or virtual "
            "screen",
        ),
        CheckResult(
            "keyboard",
            "ok" if display_info.keyboard_backend == "ptb" else "warning",
            f"the {display_info.keyboard_backend} backend",
            "without Psychtoolbox, times are about 9 ms late, and keys are lost while another "
            "window has the focus; on Debian install libjack-jackd2-0",
        ),
    ]


def _evaluate_keys(
    keys: Sequence[str], missing_keys: Sequence[str], pressed_keys: Sequence[str]
) -> CheckResult:
    if not missing_keys:
        return CheckResult("keys", "ok", f"received {', '.join(keys)}")
    if not pressed_keys:
        hint = (
            f"run this again, and press each key within {_KEY_TIMEOUT_SECONDS} s; if you did, "
            "check the device's cable"
        )
        return CheckResult("keys", "warning", "not tested, since no key arrived", hint)
    detail = f"{', '.join(missing_keys)} did not arrive; received {', '.join(pressed_keys)}"
    hint = "set keys to the names that were received, or change the button box's mode"
    return CheckResult("keys", "failed", detail, hint)


def _evaluate_trigger(
    scanner: Scanner, trigger_check: KeyCheck, response_keys: Sequence[str]
) -> CheckResult:
    if trigger_check.missing_keys:
        if other_keys := [key for key in trigger_check.received_keys if key not in response_keys]:
            detail = f"{scanner.trigger} did not arrive; received {', '.join(other_keys)}"
            hint = "set trigger in [scanner] to the key that was received"
            return CheckResult("trigger", "failed", detail, hint)
        detail = f"not tested, since no {scanner.trigger} arrived"
        hint = "run this again while the scanner sends pulses; if it did, check the cable"
    else:
        detail = f"received {scanner.trigger}"
        hint = ""
    if scanner.emulate:
        detail += "; sessions emulate the scanner"
        hint = "remove emulate from [scanner] before the first real scan"
    return CheckResult("trigger", "warning" if hint else "ok", detail, hint)


def _check_ports(
    ports: MarkerPorts, port_names: Sequence[str], error: MarkerPortError | None
) -> CheckResult:
    detail = f"found {', '.join(port_names) or 'none'}"
    if error:
        hint = "plug the device in, and correct [markers]; on Linux, join the group dialout"
        return CheckResult("ports", "failed", f"{error.reason}; {detail}", hint)
    if opened_names := [name for name in (ports.serial, ports.parallel, ports.lsl) if name]:
        detail += f"; opened {', '.join(opened_names)}"
    return CheckResult("ports", "ok", detail)
