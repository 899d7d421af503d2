# SPDX-License-Identifier: GPL-2.0-only
"""Handles 30 requests. The 20th also rebuilds an index."""
import os


def parse(size):
    return sum(len(str(i)) for i in range(size))


def rebuild_index(size):
    total = 0
    for i in range(size):
        total += i * i % 7
    return total


def handle(serial):
    os.getppid()
    parse(20_000)
    if serial == 20:
        rebuild_index(3_000_000)
    os.getpgrp()


for serial in range(30):
    handle(serial)
