"""What a turn and a step cost early and late in a session, and what an odd message costs."""

import time
import tracemalloc

import msgspec
from talk import Talk

REPLY = "The page for `widget{0}` is written.\n\n" + "- It lists the orders of week {0}, with their totals.\n" * 8
ODD = {
    "30,000 dots": "wait" + "." * 30_000,
    "20,000 Chinese characters": "购物车显示价格数量商品" * 2000,
    "30,000 quotes and brackets": '"[`(<*' * 5000,
    "30,000 spaces": "a" + " " * 30_000 + "b",
    "one word of 30,000 letters": "a" * 30_000,
}


def turn(talk, number):
    talk.user(f"Add a page for widget{number}. It has to show week {number} only, and should keep the old totals.")
    talk.edit(f"page{number}.py").agent(REPLY.format(number))
    talk.journal.unsaved.clear()


def step(talk, number):
    """A remark and the call that follows it."""
    talk.agent(f"Case {number} fails in `parse{number}`, since its header is read twice. Let me try the next.", False)
    talk.tool(f"pytest tests/test_case{number}.py -x", f"FAILED test_case{number} - KeyError\n" * 20, True)
    talk.journal.unsaved.clear()


def measure(talk, noun, advance):
    done = 0
    for count in (300, 3000):
        for number in range(done, count - 50):
            advance(talk, number)
        taking = rendering = 0
        for number in range(count - 50, count):
            began = time.process_time()
            advance(talk, number)
            taken = time.process_time()
            assert talk.handshake
            taking, rendering = taking + taken - began, rendering + time.process_time() - taken
        done, stored = count, msgspec.json.encode(talk.journal.state)
        tracemalloc.start()
        state = msgspec.json.decode(stored, type=type(talk.journal.state))
        memory = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        print(
            f"{noun} {count}: {taking * 20:.1f} ms to take in, {rendering * 20:.1f} ms to render, "
            f"{len(state.latest().facts)} facts, {memory // 1000} kB in memory"
        )


def main():
    measure(Talk(), "turn", turn)
    measure(Talk().user("Make every case pass"), "step", step)
    for name, text in ODD.items():
        began = time.process_time()
        assert Talk().user(text).agent(text).handshake
        print(f"{name}, as a prompt and as a reply: {(time.process_time() - began) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
