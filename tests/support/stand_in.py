"""A scripted agent that draws Claude Code's screen. A prompt is answered with whatever follows its `=>`.

A reply that starts with `notice:` is the program's own message; one that starts with `status:` stays as a live row.
`menu:` opens a dialog, `run:` runs a command, and `/compact` and `/clear` run its SessionStart hooks as a start does.
`fails:` has a command fail again and again and `hangs:` starts one that never returns; either leaves it busy.
A last argument that starts with `first: ` is its launch prompt. With a file `NAME-asks` in HOME, it starts at a dialog.
With `-p` it answers its last argument, and ends.
With RUNS_PROMPT_HOOK set, a prompt runs its UserPromptSubmit hooks.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
import tty
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

conversation, status, typed, menu = [], "", "", []


session = sys.argv[sys.argv.index("--resume") + 1] if "--resume" in sys.argv else str(uuid.uuid4())


def transcribe(kind=None, content=None):
    """With KEEPS_TRANSCRIPT set, it writes Claude Code's files too. `(unseen …)` in a prompt goes only there."""
    if not os.environ.get("KEEPS_TRANSCRIPT"):
        return
    home = Path.home() / ".claude"
    folder = home / "projects" / os.getcwd().replace("/", "-").replace("_", "-").replace(".", "-")
    for made in (folder, home / "sessions"):
        made.mkdir(parents=True, exist_ok=True)
    if os.environ["KEEPS_TRANSCRIPT"] != "older":
        (home / f"sessions/{os.getpid()}.json").write_text(json.dumps({"sessionId": session, "cwd": os.getcwd()}))
    row = {"type": kind, "timestamp": datetime.now(UTC).isoformat(), "cwd": os.getcwd(), "sessionId": session}
    with (folder / f"{session}.jsonl").open("a") as file:
        file.write(json.dumps(row | {"message": {"content": content}}) + "\n" if kind else "")


def keep(name, text):
    with (Path.home() / name).open("a") as file:
        file.write(json.dumps(text) + "\n")


def session_start(source):
    settings = Path.home() / ".claude/settings.json"
    payload = json.dumps(
        {"hook_event_name": "SessionStart", "source": source, "session_id": session, "cwd": os.getcwd()}
    )
    if settings.exists():
        keep("given", "".join(run_hooks(settings, "SessionStart", payload)))


def tell(event, **fields):
    settings = Path.home() / ".claude/settings.json"
    if settings.exists() and event in json.loads(settings.read_text()).get("hooks", {}):
        run_hooks(settings, event, json.dumps({"hook_event_name": event, "session_id": session, **fields}))


def run_hooks(settings, event, payload):
    """All at once, as Claude Code does."""

    def run(group):
        command = group["hooks"][0]["command"]
        return subprocess.run(command, shell=True, input=payload, capture_output=True, text=True).stdout

    with ThreadPoolExecutor() as pool:
        return list(pool.map(run, json.loads(settings.read_text())["hooks"][event]))


def draw():
    width, height = shutil.get_terminal_size()
    rows = [" ▐▛███▛█   Claude Code v2.1.358", ""]
    for mark, text in conversation:
        chunks = [text[start : start + width - 2] for start in range(0, len(text), width - 2)]
        rows += [f"{mark} {chunks[0]}", *(f"  {chunk}" for chunk in chunks[1:]), ""]
    rows += [f"✻ {status}", ""] if status else []
    box = [f"❯ {typed[-width + 4 :]}".replace("\n", " ")]
    footer = "  esc to interrupt" if status else "  ? for shortcuts"
    rows += ["─" * width, *(menu or [*box, "─" * width, footer])]
    sys.stdout.write(
        "\x1b[?2004h\x1b[?1049h\x1b[H" + "".join(f"\x1b[{n};1H\x1b[2K{row}" for n, row in enumerate(rows[-height:], 1))
    )
    sys.stdout.write("\x1b[J" * (len(rows) < height))
    sys.stdout.flush()


def run_tool(command, fails):
    while status:
        call = str(uuid.uuid4())
        transcribe("assistant", [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}])
        if not fails:
            return
        transcribe("user", [{"type": "tool_result", "tool_use_id": call, "content": "1 failed", "is_error": True}])
        time.sleep(0.5)


def submit(line):
    global status, session
    prompt, _, reply = (part.strip() for part in line.partition("=>"))
    status = ""
    menu.clear()
    keep("submitted", line)
    if prompt == "/compact":
        conversation.append(("∷", "Conversation compacted"))
        draw()
        session_start("compact")
        return
    if prompt == "/exit":
        tell("SessionEnd", reason="prompt_input_exit")
        sys.stdout.write("\x1b[?1049lResume this session with:\r\nclaude --resume 1\r\n")
        sys.exit()
    if prompt == "/clear":
        conversation.clear()
        session = str(uuid.uuid4())
        transcribe()
        session_start("clear")
        return
    if os.environ.get("RUNS_PROMPT_HOOK"):
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": os.getcwd(), "prompt": prompt}
        keep(
            "added", "".join(run_hooks(Path.home() / ".claude/settings.json", "UserPromptSubmit", json.dumps(payload)))
        )
    transcribe("user", prompt.replace("(unseen ", "").rstrip(")"))
    prompt = prompt.split("(unseen")[0].strip()
    if reply.startswith("edit:"):
        Path(reply[5:]).write_text(prompt)
        transcribe(
            "assistant",
            [{"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": os.path.abspath(reply[5:])}}],
        )
        transcribe("user", [{"type": "tool_result", "tool_use_id": "1", "content": ""}])
    conversation.extend([("❯", prompt.replace("\n", " "))] if prompt else [])
    if reply.startswith("status:"):
        status = reply.removeprefix("status:").strip()
    elif reply.startswith(("fails:", "hangs:")):
        status = "Working…"
        threading.Thread(target=run_tool, args=(reply[6:], reply.startswith("fails:")), daemon=True).start()
    elif reply.startswith("menu:"):
        question, first, second = reply.removeprefix("menu:").split("|")
        menu.extend([f" {question}", f" ❯ 1. {first}", f"   2. {second}"])
    elif reply.startswith("run:"):
        done = subprocess.run(reply[4:], shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        keep("ran", [done.returncode, done.stdout + done.stderr])
    elif reply.startswith("notice:"):
        conversation.append(("∷", reply.removeprefix("notice:").strip()))
    else:
        conversation.append(("●", reply or "Understood."))
        transcribe("assistant", [{"type": "text", "text": conversation[-1][1]}])


def main():
    global typed
    tty.setcbreak(0)
    pasting = False
    transcribe()
    keep("started", [sys.argv[1:], os.environ.get("FLAVOUR")])
    session_start("startup")
    if (Path.home() / f"{Path(sys.argv[0]).name}-asks").exists():
        menu.extend([" Do you trust this folder?", " ❯ 1. Yes", "   2. No"])
    if sys.argv[-1].startswith("first: "):
        submit(sys.argv[-1])
    draw()
    while data := os.read(0, 65536).decode(errors="replace"):
        for character in data.replace("\x1b[200~", "\1").replace("\x1b[201~", "\2"):
            if character in "\1\2":
                pasting = character == "\1"
            elif character in "\r\n" and (Path.home() / "drops-enter").exists():
                (Path.home() / "drops-enter").unlink()
            elif character in "\r\n" and not pasting:
                submit(typed)
                typed = ""
            else:
                typed += character.replace("\r", "\n")
        draw()


if __name__ == "__main__":
    import termios

    if "-p" in sys.argv:
        transcribe()
        session_start("startup")
        if "=>" in sys.argv[-1]:
            submit(sys.argv[-1])
        sys.exit()

    if "--resume" in sys.argv and (Path.home() / "refuses-resume").exists():
        sys.exit("No conversation found")

    settings = termios.tcgetattr(0)
    try:
        main()
    finally:
        termios.tcsetattr(0, termios.TCSANOW, settings)
