"""The cost of a poll against a shell loop, and the time from a banner to the handshake."""

import json
import random
import resource
import statistics
import subprocess
import sys
import time

import psutil
from measuring import scratch_world, table
from samples import FIXTURES
from world import wait_for

from observer.sources.recordings.cast import Cast
from observer.sources.tmux.poller import BUSY_FOR

INTERVAL, POLLS = 2, 12  # about one recording's length
RECORDINGS = [
    "claude-work-inline", "claude-compact-twice-fullscreen", "claude-rate-limit-exhausted-inline", "claude-decoys-fullscreen",
    "codex-lifecycle", "codex-decoys", "gemini-decoys", "gemini-rate-limit-exhausted", "opencode-decoys", "aider-work",
]  # fmt: skip
BASELINE = """for pane in $(tmux -S "$1" list-panes -a -F '#{pane_id}'); do
    tmux -S "$1" capture-pane -p -t "$pane" > "$2"; grep -qE 'approaching limit|429|Compacting' "$2"; done; true"""
IDLER = "seq -f 'line %g of output' 60; exec sleep 9999"
# Plays a recording over and over at its own speed, under the program's name.
PLAYER = """
import json, os, sys, time, tty
tty.setraw(0)
events = json.load(open(sys.argv[1]))
while not os.path.exists(os.path.expanduser("~/go")):
    time.sleep(0.3)
while True:
    began = time.monotonic()
    for at, text in events:
        time.sleep(max(0, began + at - time.monotonic()))
        print(text, end="", flush=True)
    print("\\033c", end="")
"""


# Beside that, it keeps a transcript as Claude Code does: a command every 2 s, and a turn every 8 s.
TRANSCRIBER = """
import datetime, itertools, json, os, threading, time
def transcribe():
    home, session = os.path.expanduser("~/.claude"), f"session-{os.getpid()}"
    for folder in ("sessions", "projects/p"):
        os.makedirs(f"{home}/{folder}", exist_ok=True)
    with open(f"{home}/sessions/{os.getpid()}.json", "w") as record:
        json.dump({"sessionId": session}, record)
    def add(kind, *content):
        row = {"type": kind, "timestamp": datetime.datetime.now(datetime.UTC).isoformat(), "message": {"content": content}}
        with open(f"{home}/projects/p/{session}.jsonl", "a") as file:
            file.write(json.dumps(row) + "\\n")
    add("system")
    while not os.path.exists(os.path.expanduser("~/go")):
        time.sleep(0.3)
    for step in itertools.count():
        if step % 4 == 0:
            add("user", {"type": "text", "text": f"Now build report {step} for the sales team"})
        add("assistant", {"type": "tool_use", "id": str(step), "name": "Bash", "input": {"command": f"make part{step}"}})
        add("user", {"type": "tool_result", "tool_use_id": str(step), "content": "built"})
        if step % 4 == 3:
            add("assistant", {"type": "text", "text": f"Report {step} is built, and its tests pass."})
        time.sleep(2)
threading.Thread(target=transcribe, daemon=True).start()
"""


def fill(world, panes, playing, transcripts=False):
    """Each pane has a session of its own. Those that do not play show a full screen and wait."""
    players = []
    (world.root / "players").mkdir()
    for name in [
        each for each in RECORDINGS if each.startswith("claude") or not transcripts
    ]:  # all are written before any is read
        cast = Cast(FIXTURES / "recordings" / name / "stream.cast.gz")
        player, events = world.root / "players" / name.split("-")[0], world.root / name
        player.write_text(TRANSCRIBER * transcripts + PLAYER)
        events.write_text(json.dumps([(event.at, event.data) for event in cast.events() if event.code == "o"]))
        players.append((player, events, cast.size))
    for number in range(playing):
        player, events, size = players[number % len(players)]
        world.tmux.session(f"play{number}", sys.executable, "-S", player, events, size=size)
    for number in range(playing, panes):
        world.tmux("new-session", "-d", "-s", f"idle{number}", "-x", 120, "-y", 40, IDLER)


def cpu(process):
    return sum(process.cpu_times()[:4])


def measure(panes, playing, transcripts=False):
    with scratch_world() as world:
        fill(world, panes, playing, transcripts)
        server = psutil.Process(int(world.tmux("display", "-p", "#{pid}")))
        daemon = psutil.Process(world.watch("-t", "*", "--interval", INTERVAL).pid)
        wait_for(lambda: len(world.report().agents) == panes, 180)
        world.flush()  # a report can come before the first files are written
        time.sleep(BUSY_FOR + INTERVAL)  # a pane that has just been filled does not count as idle yet
        (world.root / "go").touch()
        before = cpu(daemon), sum(server.cpu_times()[:2])
        time.sleep(POLLS * INTERVAL)
        ours, served = (
            1000 * (now - then) / POLLS
            for now, then in zip((cpu(daemon), sum(server.cpu_times()[:2])), before, strict=True)
        )
        assert not transcripts or sum(bool(agent.transcript) for agent in world.report().agents) == playing
        resident = daemon.memory_info().rss / 1e6
        daemon.terminate()
        daemon.wait()
        loops = []
        for _ in range(3 if panes > 100 else 7):
            used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                ["bash", "-c", BASELINE, "-", world.tmux.socket, world.root / "shot"], env=world.env, check=True
            )
            loops.append(1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used))
        loop = statistics.median(loops)
        return [
            panes,
            f"{playing}, with transcripts" if transcripts else playing,
            f"{ours:.1f}",
            f"{loop:.0f}",
            f"1/{loop / ours:.1f}",
            f"{served:.1f}",
            f"{resident:.0f}",
        ]


def without_panes(agents=50):
    """Idle agents on bare terminals, against as many in panes."""
    rows = []
    for where in ("terminals", "panes"):
        with scratch_world() as world:
            world.run("connect", "claude", "--yes")
            world.tmux.session("shell")
            daemon = psutil.Process(world.watch("--interval", INTERVAL).pid)
            for number in range(agents):
                folder = world.project(f"project{number}")
                if where == "panes":
                    world.start_agent(f"agent{number}", folder, prefix="KEEPS_TRANSCRIPT=1")
                else:
                    world.terminal(folder)
            wait_for(lambda: len(world.report().agents) == agents, 60)
            for record in (world.root / ".claude/sessions").iterdir():  # as the real program keeps it
                record.write_text(json.dumps(json.loads(record.read_text()) | {"status": "idle"}))
            time.sleep(BUSY_FOR + INTERVAL)
            before = cpu(daemon)
            time.sleep(POLLS * INTERVAL)
            rows.append(
                [
                    f"{agents} in {where}",
                    f"{1000 * (cpu(daemon) - before) / POLLS:.1f}",
                    f"{daemon.memory_info().rss / 1e6:.0f}",
                ]
            )
    table(["Idle agents", "Daemon ms", "Resident MB"], rows)


def latency(banners=200):
    with scratch_world() as world:
        fill(world, 90, 10)
        (world.root / "go").touch()
        agents = {f"agent{number}": world.start_agent(f"agent{number}") for number in range(10)}
        world.watch("-t", "*", "--interval", INTERVAL)
        chance, delays, shown = random.Random(1), [], {}
        due = {name: time.time() + 2 * INTERVAL + chance.random() * INTERVAL for name in agents}
        limited = dict.fromkeys(agents, False)
        while len(delays) < banners:
            for name, pane in agents.items():
                if name in shown and "reached a rate limit" in world.file(name):
                    delays.append((world.home / "agents" / name / "HANDSHAKE.md").stat().st_mtime - shown.pop(name))
                    world.tmux.type(pane, f"go on {len(delays)} => Part {len(delays)} is written.")
                    limited[name] = True
                elif limited[name] and "reached a rate limit" not in world.file(name):
                    limited[name], due[name] = False, time.time() + chance.random() * INTERVAL
                elif name not in shown and not limited[name] and time.time() > due[name]:
                    shown[name] = time.time()  # before the keys are sent, so the figure errs on the high side
                    world.tmux.type(pane, f"Build report {chance.random()} => notice: API Error: 429")
            time.sleep(0.005)
        cuts = statistics.quantiles(delays, n=100, method="inclusive")
        table(
            ["Banners", "Median s", "p99 s", "Most s"],
            [[len(delays), *(f"{x:.2f}" for x in (cuts[49], cuts[98], max(delays)))]],
        )


def rows_named(word):
    """`100:10` is one row, of 100 panes with 10 busy, and in `100:10:t` those have transcripts. `100` adds the idle row."""
    panes, *busy = word.split(":")
    if busy:
        return [(int(panes), int(busy[0]), len(busy) > 1)]
    return [(int(panes), 0), (int(panes), max(1, int(panes) // 10))]


def main():
    if sys.argv[1:] == ["terminals"]:
        without_panes()
        return
    rows = [
        measure(*row) for word in sys.argv[1:] or ["1", "10", "100", "100:10:t", "1000"] for row in rows_named(word)
    ]
    table(["Panes", "Playing", "Daemon ms", "Shell loop ms", "Ratio", "tmux server ms", "Resident MB"], rows)
    if not sys.argv[1:]:
        without_panes()
        latency()


if __name__ == "__main__":
    main()
