#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Writes CoreSight traces in the forms that make_trace does not.

convert.py snapshot FOLDER BUFFER OUT   an unformatted buffer of an OpenCSD snapshot, as perf.data
convert.py simpleperf IN OUT [-a] [-z]  a perf.data file, as simpleperf lays it out with these options
"""
import configparser
import struct
import subprocess
import sys
from pathlib import Path

MMAP, COMM, MMAP2, AUX, AUXTRACE_INFO, AUXTRACE, COMPRESSED = 1, 3, 10, 11, 70, 71, 81
AUXTRACE_INDEX, META_INFO, INIT_MAP = 18, 129, 134
HEADER = struct.Struct('<8s8Q32s')
PMU, PID = 8, 100


def record(kind, body, misc=0):
    return struct.pack('<IHH', kind, misc, 8 + len(body)) + body


def write_file(path, start, attr_size, attrs, data, features):
    """`start` is all that lies between the header and the data."""
    data_at = HEADER.size + len(start)
    at, table = data_at + len(data) + 16 * len(features), b''
    for bit in sorted(features):
        table += struct.pack('<2Q', at, len(features[bit]))
        at += len(features[bit])
    bits = sum(1 << bit for bit in features).to_bytes(32, 'little')
    header = HEADER.pack(b'PERFILE2', HEADER.size, attr_size, *attrs, data_at, len(data), 0, 0, bits)
    Path(path).write_bytes(header + start + data + table + b''.join(features[bit] for bit in sorted(features)))


def read_ini(path):
    ini = configparser.ConfigParser(strict=False)
    ini.optionxform = str
    ini.read(path)
    return ini


def snapshot(folder, buffer, out):
    folder = Path(folder).resolve()
    trace = read_ini(folder / 'trace.ini')
    devices = [read_ini(folder / name) for name in read_ini(folder / 'snapshot.ini')['device_list'].values()]
    source = next(name for name, value in trace['source_buffers'].items() if value == buffer)
    unit = next(device for device in devices if device['device']['name'] == source)
    registers = {name.split('(')[0]: int(value, 0) for name, value in unit['regs'].items()}
    values = [registers.get('TRC' + name, 0)
              for name in 'CONFIGR TRACEIDR IDR0 IDR1 IDR2 IDR8 AUTHSTATUS DEVARCH'.split()]
    data = record(AUXTRACE_INFO, struct.pack('<15Q', 3, 1, PMU << 32 | 1, 0, 0x5050505050505050, 0, 8, *values))

    ids = struct.pack('<2IQ', PID, PID, 0)
    for dump in (device[name] for device in devices for name in device if name.startswith('dump')):
        name = bytes(folder / dump['file'])
        place = [int(dump.get(key, '0'), 0) for key in ('address', 'length', 'offset')]
        place[1] = place[1] or (folder / dump['file']).stat().st_size
        data += record(MMAP, struct.pack('<2I3Q', PID, PID, *place) + name + bytes(8 - len(name) % 8) + ids, 2)

    packets = next((folder / section['file']).read_bytes() for section in trace.values()
                   if section.get('name') == buffer)
    data += record(AUX, struct.pack('<3Q', 0, len(packets), 0x100) + ids)
    data += record(AUXTRACE, struct.pack('<3Q4I', len(packets), 0, 0, 0, PID, 0, 0)) + packets
    tid_and_cpu, sample_id_all = 0x82, 1 << 18
    attr = struct.pack('<2I5Q16x2Q', PMU, 64, 0, 1, tid_and_cpu, 0, sample_id_all, 0, 0)
    write_file(out, attr, len(attr), (HEADER.size, len(attr)), data, {})


def zstd(data):
    return subprocess.run(['zstd', '-c'], input=data, stdout=subprocess.PIPE, check=True).stdout


def compressed(records):
    """One frame, cut into records anywhere."""
    frame = zstd(records) if records else b''
    return b''.join(record(COMPRESSED, frame[at:at + 101]) for at in range(0, len(frame), 101))


def simpleperf(source, out, *options):
    old = Path(source).read_bytes()
    _, _, attr_size, *attrs, data_at, data_size, _, _, bits = HEADER.unpack_from(old)
    bits = [bit for bit in range(256) if bits[bit // 8] >> bit % 8 & 1]
    table = struct.iter_unpack('<2Q', old[data_at + data_size:][:16 * len(bits)])
    features = {bit: old[at:at + size] for bit, (at, size) in zip(bits, table) if bit != AUXTRACE_INDEX}
    features.setdefault(META_INFO, b'simpleperf_version\0test\0')
    pack = compressed if '-z' in options else bytes
    data = pending = initial = b''
    at = data_at
    while at < data_at + data_size:
        kind, _, size = struct.unpack_from('<IHH', old, at)
        whole, at = old[at:at + size], at + size
        if kind == AUXTRACE:
            size, = struct.unpack_from('<Q', whole, 8)
            trace, at = old[at:at + size], at + size
            trace = zstd(trace) if '-z' in options else trace
            data += pack(pending) + whole[:8] + struct.pack('<Q', len(trace)) + whole[16:] + trace
            pending = b''
        elif '-a' in options and kind in (MMAP, MMAP2, COMM):
            initial += whole
        else:
            pending += whole
    if initial:
        features[INIT_MAP] = pack(initial)
    write_file(out, old[HEADER.size:data_at], attr_size, attrs, data + pack(pending), features)


if __name__ == '__main__':
    {'snapshot': snapshot, 'simpleperf': simpleperf}[sys.argv[1]](*sys.argv[2:])
