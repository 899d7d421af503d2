#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Usage: windows_in_log.py CAPTURE LOG UPROBE_EVENTS

Compares the windows of a capture with the emulator's log of one thread. The capture's last window
is a long one that keeps the thread traced. Each window inside it must be a whole call in the log, up
to its return instruction, and no call may lie between two windows.
Prints how many windows and instructions agree.

The log lacks the instructions that the kernel emulates, and has those that it steps in a page of
its own. UPROBE_EVENTS, a copy of that file of tracefs, says where those may be.

Go's scheduler is in the log and in no window, so both lose what a call of morestack leads to.
"""
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

RETURNS = ("c3", "f3c3")
CALL_SIZE = 5
Item = TypeVar("Item")


def ptsnap(*arguments: str) -> list[str]:
    return subprocess.check_output(("ptsnap", *arguments), text=True).splitlines()


def find_detours(listing: list[str]) -> set[int]:
    return {
        int(before.split(": ")[1].split()[0], 16)
        for before, after in zip(listing, listing[1:])
        if "  call " in before and " runtime.morestack" in after and " runtime.morestack" not in before
    }


def without_detours(insns: Iterable[tuple[int, Item]], detours: set[int]) -> Iterator[tuple[int, Item]]:
    back = 0
    for at, item in insns:
        if not back and at in detours:
            back = at + CALL_SIZE
        elif not back or at == back:
            back = 0
            yield at, item


def read_windows(described: list[dict], listing: list[str]) -> list[list[tuple[int, str]]]:
    """Gives the instructions of those within the last window."""
    line = re.compile(r"\d: +([0-9a-f]+) .*  (?:bnd |notrack |rep )?(\w+)")
    insns = [(int(found[1], 16), found[2]) for found in map(line.search, listing) if found]
    windows, start = [], 0
    for window in described[:-1]:
        assert not window["gaps"] and window["end"] == "return", window
        if window["start_ns"] >= described[-1]["start_ns"]:
            windows.append(insns[start : start + window["instructions"]])
        start += window["instructions"]
    assert start == len(listing), f"show counts {start} instructions, and dump {len(listing)}"
    return windows


def read_log(path: str, detours: set[int]) -> tuple[list[int], set[int]]:
    """Gives the addresses outside the kernel's page, and each return's position among them.

    A return that was stepped in that page has the position of the instruction after it.
    """
    addresses: list[int] = []
    returns = set()
    with open(path, encoding="ascii") as log:
        insns = ((int(address, 16), code) for address, _, code in map(str.split, log))
        for at, code in without_detours(insns, detours):
            if code in RETURNS:
                returns.add(len(addresses))
            if at >> 12 != 0x7FFFFFFFE:
                addresses.append(at)
    return addresses, returns


def main(capture: str, log_path: str, events_path: str) -> None:
    described = [json.loads(text) for text in ptsnap("show", "--json", "--depth=0", capture)]
    listing = ptsnap("dump", "--insns", f"--window=1-{len(described) - 1}", capture)
    detours = find_detours(listing)
    log, returns = read_log(log_path, detours)
    logged = set(log)
    with open(events_path, encoding="utf-8") as events:
        sites = {int(offset, 16) % 4096 for offset in re.findall(r":0x([0-9a-f]+)", events.read())}
    windows = [list(without_detours(window, detours)) for window in read_windows(described, listing)]
    runs = [[at for at, _ in window if at in logged or at % 4096 not in sites] for window in windows]
    traced = (int(text, 16) for text in ptsnap("dump", "--ips", f"--window={len(described)}", capture))
    position = log.index(next(at for at in traced if at in logged))
    assert windows, "no call has a window"
    firsts = {run[0] for run in runs if run}
    agreed = 0
    for number, (window, run) in enumerate(zip(windows, runs), 1):
        kinds = [kind for _, kind in window]
        assert kinds.count("call") == kinds.count("ret"), f"window {number} ends in a callee"
        if not run:
            continue
        while log[position] not in firsts:
            position += 1
        found = log[position : position + len(run)]
        if found != run:
            at = next((i for i, pair in enumerate(zip(run, found)) if pair[0] != pair[1]), 0)
            sys.exit(f"window {number} has {run[at]:x} after {at} instructions, and the log {found[at]:x}")
        position += len(run)
        assert position in returns, f"no return follows window {number}"
        agreed += len(window)
    print(len(windows), agreed)


if __name__ == "__main__":
    main(*sys.argv[1:])
