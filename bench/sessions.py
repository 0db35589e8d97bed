"""`continue --list` over 2,000 stored sessions of one project, in 5 GB of sparse files."""

import json
import os
import statistics
import subprocess
import sys
import time

from measuring import scratch_world, table

SESSIONS, SIZE, ROUNDS = 2000, 2_500_000, 9
WRITTEN = 40  # the newest have no hole, since the list reads their tasks
PROMPT, REPLY = "Add a CSV export to the invoices page.", "The header row is written. " * 40


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def claude(root, folder, name):
    common = {"cwd": folder, "sessionId": name}
    head = lines(common | {"type": "user", "message": {"content": PROMPT}})
    reply = lines(common | {"type": "assistant", "message": {"content": REPLY}})
    return root / f".claude/projects/shop/{name}.jsonl", head, reply


def codex(root, folder, name):
    meta = {"type": "session_meta", "payload": {"id": name, "cwd": folder, "base_instructions": "Be exact. " * 2000}}
    head = lines(meta, {"type": "event_msg", "payload": {"type": "user_message", "message": PROMPT}})
    reply = lines({"type": "event_msg", "payload": {"type": "agent_message", "message": REPLY}})
    return root / f".codex/sessions/2026/09/21/rollout-2026-09-21T10-00-00-{name}.jsonl", head, reply


def measured(world, folder, *arguments):
    """Seconds, peak megabytes and output."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "observer", *arguments]
    with subprocess.Popen(command, cwd=folder, env=world.env, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss / 1024, output


def main():
    with scratch_world() as world:
        shop = world.project("shop")
        for number in range(SESSIONS):
            path, head, reply = (claude, codex)[number % 2](world.root, str(shop), f"{number:08}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.write(head + reply * (SIZE // len(reply) if number >= SESSIONS - WRITTEN else 1))
                file.truncate(max(SIZE, file.tell()))
        rows = []
        for arguments in (["--version"], ["continue", "--list"]):
            seconds, peaks, outputs = zip(*(measured(world, shop, *arguments) for _ in range(ROUNDS)), strict=True)
            rows.append([f"`{' '.join(arguments)}`", f"{1000 * statistics.median(seconds):.0f}", f"{max(peaks):.0f}"])
        assert outputs[0].count(PROMPT) == 20 and "1980 more" in outputs[0]
    table(["Command", "ms", "Peak MB"], rows)


if __name__ == "__main__":
    main()
