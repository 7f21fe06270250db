"""Feeds the decoder damaged copies of its arguments, and prints how many messages got through."""

import functools
import operator
import random
import sys

from wakecast.io.formats.nmea.decoder import Decoder


def damaged(line):
    for _ in range(random.randrange(4)):
        at = random.randrange(len(line) + 1)
        noise = random.choices(b",*\\!$:c.0129w\xff\0", k=random.choice([0, 1, 1, 2, 300]))
        line[at : at + random.choice([0, 1, 1, 9, 99])] = bytes(noise)
    # Mend most checksums, so that the damage gets past them.
    if random.random() < 0.8 and line[:1] in b"!$" and b"*" in line:
        body = line[1 : line.index(b"*")]
        line[1:] = body + b"*%02X" % functools.reduce(operator.xor, body, 0)
    return line


random.seed(0)
decoder = Decoder()
found = 0
for _ in range(600):
    lines = random.choices(sys.argv[1:], k=random.choice([1, 500]))
    found += len(decoder.feed(b"".join(damaged(bytearray(line, "ascii")) + b"\n" for line in lines)))
print(found)
