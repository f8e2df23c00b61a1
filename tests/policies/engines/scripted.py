"""An engine for the tests: `scripted.py FOLDER [COMMAND REACTION]`.

It notes its lines and its processes in the folder, and adds its stones to the end of the row
r = 0, where two such engines never make six. On COMMAND it runs REACTION, which is Python, instead.
"""

import os
import sys
import time

folder, trigger, reaction = [*sys.argv[1:], None, None][:3]


def note(name, text):
    with open(f"{folder}/{name}", "a") as file:  # noqa: PTH123
        print(text, file=file)


def say(text):
    print(text, flush=True)


def hang():
    time.sleep(600)


def leave_a_child():
    if (child := os.fork()) == 0:
        hang()
    note("pids", child)


def move():
    numbers = [int(word) for word in position[position.index("moves") + 1 :]]
    q = max(q for q, r in zip(numbers[::2], numbers[1::2], strict=True) if r == 0)
    say(f"info depth 1 score 0 nodes 2 time 0 pv {q + 1} 0\nbestmove {q + 1} 0 {q + 2} 0")


note("pids", os.getpid())
for line in sys.stdin:
    note("lines", line.rstrip("\n"))
    command, *words = line.split()
    if command == trigger:
        exec(reaction)
    elif command == "six":
        say("id name Scripted\nid version 1\nsixok")
    elif command == "isready":
        say("readyok")
    elif command == "position":
        position = words
    elif command == "go":
        move()
    elif command == "quit":
        break
