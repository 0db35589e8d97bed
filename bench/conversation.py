"""What a turn costs early and late in a session, and what an odd message costs."""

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
    return talk.handshake


def main():
    talk, done = Talk(), 0
    for turns in (300, 3000):
        for number in range(done, turns - 50):
            turn(talk, number)
        began = time.process_time()
        for number in range(turns - 50, turns):
            turn(talk, number)
        each, done = (time.process_time() - began) / 50, turns
        stored = msgspec.json.encode(talk.journal.state)
        tracemalloc.start()
        state = msgspec.json.decode(stored, type=type(talk.journal.state))
        memory = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        facts = len(state.latest().facts)
        print(f"turn {turns}: {each * 1000:.1f} ms, {facts} facts, {memory // 1000} kB in memory")
    for name, text in ODD.items():
        began = time.process_time()
        assert Talk().user(text).agent(text).handshake
        print(f"{name}, as a prompt and as a reply: {(time.process_time() - began) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
