"""`tmbridge hook`. An agent waits for it, so it imports next to nothing, takes no lock and always exits 0."""

import os
import select
import time
from binascii import b2a_base64

from observer.base.client import NoAnswer, NoDaemon, ask_for_text
from observer.base.paths import state_home

DEADLINE = 1.5
PAYLOAD_TIMEOUT = 0.5
LONGEST_PAYLOAD = 4 << 20


def main(arguments: list[str]) -> None:
    """Prints the answer to the payload on standard input. The options are those of `tmbridge hook -h`."""
    try:
        output = b"" if _is_off() else _answer(arguments)
        while output:
            output = output[os.write(1, output) :]
    except Exception as error:  # whatever is wrong with us, the agent must start
        os.write(2, f"tmbridge hook: {error!r}\n".encode())


def _answer(arguments: list[str]) -> bytes:
    payload = _payload()
    if "--subagents" in arguments and b'"agent_id"' not in payload:
        return b""  # the lead's own tool call
    output = _output(arguments, payload)
    return _flattened(output) if output and "--flat" in arguments else output


def _is_off() -> bool:
    """Whether `TMBRIDGE=off` holds here.

    A shared server has its first client's environment, so there the calling pane's own decides, later.
    """
    if os.environ.get("TMBRIDGE", "").lower() != "off":
        return False
    from observer.base.lineage import ancestors
    from observer.base.seats import is_shared_server, nearest_run

    return not is_shared_server(nearest_run(ancestors(os.getpid())))


def _flattened(output: bytes) -> bytes:
    import json

    return json.dumps({"additionalContext": json.loads(output)["hookSpecificOutput"]["additionalContext"]}).encode()


def _payload() -> bytes:
    """What the program sends on standard input. It is not waited for long, since the pipe may never be closed."""
    payload = b""
    give_up = time.monotonic() + PAYLOAD_TIMEOUT
    while not os.isatty(0) and select.select([0], [], [], max(0, give_up - time.monotonic()))[0]:
        if not (chunk := os.read(0, 1 << 20)) or time.monotonic() > give_up + PAYLOAD_TIMEOUT:
            break
        if len(payload) < LONGEST_PAYLOAD:
            payload += chunk
    return payload


def _output(arguments: list[str], payload: bytes) -> bytes:
    """The daemon's answer, or else one made from the stored state. The request is spelled out, to spare importing `json`."""
    home = arguments[arguments.index("--home") + 1] if "--home" in arguments else state_home()
    as_json = "--json" in arguments or "--flat" in arguments
    only_rules = "--rules" in arguments
    second = "--second-part" in arguments
    coded, folder = (b2a_base64(part, newline=False).decode() for part in (payload, os.getcwdb()))
    fields = f'"pid":{os.getpid()},"payload":"{coded}","folder":"{folder}","as_json":{str(as_json).lower()}'
    if only_rules:
        fields += ',"only_rules":true'
    if second:
        fields += ',"second":true'
    request = f'{{"v":1,"op":"hook",{fields}}}'
    try:
        return ask_for_text(home, request, DEADLINE)
    except (NoDaemon, NoAnswer) as error:
        if "--news" in arguments:
            return b""
        from observer.cli.hook_from_disk import from_disk
        from observer.delivery.hook.call import answer, read_call

        call = read_call(payload, os.getcwd(), only_rules, second)
        return answer(call, from_disk(home, call, hung=isinstance(error, NoAnswer)), as_json).encode(errors="replace")
