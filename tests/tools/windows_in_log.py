#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Usage: windows_in_log.py CAPTURE LOG UPROBE_EVENTS

Holds the windows of a capture against the emulator's log of one thread, which another window has
kept traced. Each must be a whole call in the log, up to its return instruction, and no call may
lie between two. Prints how many windows and instructions agree.

The log lacks the instructions that the kernel emulates, and has those that it steps in a page of
its own. UPROBE_EVENTS, a copy of that file of tracefs, says where those may be.
"""
import json
import re
import subprocess
import sys

RETURNS = ("c3", "f3c3")


def ptsnap(*arguments: str) -> list[str]:
    return subprocess.check_output(("ptsnap", *arguments), text=True).splitlines()


def read_windows(capture: str) -> list[list[tuple[int, str]]]:
    line = re.compile(r"\d: +([0-9a-f]+) .*  (?:bnd |notrack |rep )?(\w+)")
    listing = ptsnap("dump", "--insns", capture)
    insns = [(int(found[1], 16), found[2]) for found in map(line.search, listing) if found]
    windows, start = [], 0
    for window in map(json.loads, ptsnap("show", "--json", "--depth=0", capture)):
        assert window["end"] == "return" and not window["gaps"], window
        windows.append(insns[start : start + window["instructions"]])
        start += window["instructions"]
    assert start == len(listing), f"show counts {start} instructions, and dump {len(listing)}"
    return windows


def read_log(path: str) -> tuple[list[int], set[int]]:
    """Gives the addresses outside the kernel's page, and the positions that a return precedes or has."""
    addresses: list[int] = []
    returns = set()
    with open(path, encoding="ascii") as log:
        for address, _, code in map(str.split, log):
            if code in RETURNS:
                returns.add(len(addresses))
            if int(address, 16) >> 12 != 0x7FFFFFFFE:
                addresses.append(int(address, 16))
    return addresses, returns


def main(capture: str, log_path: str, events_path: str) -> None:
    log, returns = read_log(log_path)
    logged = set(log)
    with open(events_path, encoding="utf-8") as events:
        sites = {int(offset, 16) % 4096 for offset in re.findall(r":0x([0-9a-f]+)", events.read())}
    windows = read_windows(capture)
    runs = [[at for at, _ in window if at in logged or at % 4096 not in sites] for window in windows]
    firsts = {run[0] for run in runs if run}
    position = agreed = 0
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
