#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""inline-judge.py PROGRAM TRUTH...: judges ./ptsnap.data, a trace of PROGRAM's main().

The emulator's logs say how often each address ran, and llvm-symbolizer what was inlined there.
Prints how many addresses agree, or what does not.
"""
import json
import os
import subprocess
import sys
from collections import Counter


def output(*command, text=''):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def objects(*command, text=''):
    return [json.loads(line) for line in output(*command, text=text).splitlines()]


def symbolize(program, addresses):
    """The frames of each address, innermost first, with the names that binutils gives them."""
    answers = objects('llvm-symbolizer', '--output-style=JSON', '--no-demangle', '--obj', program,
                      text=''.join(f'{address:#x}\n' for address in addresses))
    symbols = sorted({frame['FunctionName'] for answer in answers for frame in answer['Symbol']})
    names = dict(zip(symbols, output('c++filt', '-p', '-i', text='\n'.join(symbols) + '\n').split('\n')))
    return {int(answer['Address'], 16): [(names[frame['FunctionName']], os.path.basename(frame['FileName']),
                                          frame['Line']) for frame in answer['Symbol'] if frame['FileName']]
            for answer in answers}


def require(what, got, expected):
    wrong = [key for key in got.keys() | expected.keys() if got.get(key) != expected.get(key)]
    for key in wrong[:3]:
        print(f'{what} of {key}:\n  {got.get(key)}, and not\n  {expected.get(key)}')
    if wrong:
        sys.exit(f'{len(wrong)} of {len(expected)} differ')


def main(program, *logs):
    symbols = {line.split()[-1]: int(line.split()[0], 16)
               for line in output('nm', '--defined-only', program).splitlines()}
    rows = objects('ptsnap', 'annotate', '*', '--asm', '--json')
    base = next(int(row['address'], 16) - row['offset'] for row in rows if row['symbol'] == 'work') - symbols['work']
    # The probes stand in for some of main()'s instructions.
    probed = range(symbols['main'], min(address for address in symbols.values() if address > symbols['main']))
    end = max(symbols.values())

    def is_judged(address):
        return 0 <= address < end and address not in probed

    truth = Counter(int(line[:16], 16) - base for log in logs for line in open(log))
    whole = {address: count for address, count in truth.items() if 0 <= address < end}
    truth = {address: count for address, count in whole.items() if is_judged(address)}
    rows = {int(row['address'], 16) - base: row for row in rows if row['executions']}
    rows = {address: row for address, row in rows.items() if is_judged(address)}
    require('executions', {address: row['executions'] for address, row in rows.items()}, truth)

    # llvm-symbolizer names the real function by its symbol, and not as DWARF does.
    def nameless_last(frames):
        return frames[:-1] + [frame[1:] for frame in frames[-1:]]

    frames = symbolize(program, truth)
    require('frames', {address: nameless_last([(frame['function'], os.path.basename(frame['file']), frame['line'])
                                               for frame in row['source']]) for address, row in rows.items()},
            {address: nameless_last(chain) for address, chain in frames.items()})

    # A stub's jump counts for the code that called it, which the frames do not show.
    own, called = Counter(), Counter()
    for address, chain in symbolize(program, whole).items():
        if len(chain) > 1:
            own[chain[0][0]] += whole[address]
            if address not in rows or rows[address]['instruction'].startswith(('call', 'jmp')):
                called[chain[0][0]] += whole[address]
    functions = objects('ptsnap', 'stats', '--inlines', '--json')[0]['functions']
    got = Counter()
    for function in functions:
        got[function['name']] += function['self_instructions'] * function.get('inlined', False)
    require('instructions', {name: count <= got[name] <= count + called[name] or (got[name], count)
                             for name, count in own.items()}, dict.fromkeys(own, True))
    print(len(frames))


main(*sys.argv[1:])
