"""Makes the inputs that changes of single bytes seldom reach: phrases, JSON of another shape, and repetitions."""

import copy
import json
import re
from contextlib import suppress

ODD_VALUES = [None, True, 0, -1, 1.5, 10**9, 2**63, 10**400, float("inf"), float("nan"), "", "0", "\ud83d", [], {}]


def with_words(data, random, words):
    """Puts a few of the words into the input, between two of its own or in the place of one."""
    gaps = [found.start() + 1 for found in re.finditer(rb"[ \n;]|\Z", data[1:])]  # the first byte chooses the parser
    at = random.randrange(len(gaps))
    end = gaps[min(at + random.randrange(2), len(gaps) - 1)]
    return data[: gaps[at]] + b"".join(random.choices(words, k=random.randint(1, 4))) + data[end:]


def json_in(line):
    """Returns what is before the object that ends the line, and that object. Returns None if there is none."""
    before, brace, rest = line.partition(b"{")
    with suppress(ValueError, RecursionError):
        return before, json.loads(brace + rest)
    return None


def places(value):
    """Yields each object or list inside the value, once with each of its keys."""
    waiting = [value]
    while waiting:
        holder = waiting.pop()
        if isinstance(holder, dict | list):
            for key in holder if isinstance(holder, dict) else range(len(holder)):
                waiting.append(holder[key])
                yield holder, key


def fields_of(inputs):
    """Returns each name and value in the inputs' JSON."""
    objects = (found[1] for data in inputs for line in data.split(b"\n") if (found := json_in(line)))
    return [(key, holder[key]) for one in objects for holder, key in places(one) if isinstance(key, str)]


def reshaped(data, random, fields, mutate):
    """Changes one value in one of the input's lines of JSON. Returns None if the line that it picks has none."""
    lines = data.split(b"\n")
    at = random.choice([at for at, line in enumerate(lines) if b"{" in line] or [0])
    found = json_in(lines[at])
    if not (found and found[1] and fields):
        return None
    holder, key = random.choice(list(places(found[1])))
    name, value = copy.deepcopy(random.choice(fields))
    match random.randrange(6):
        case 0:
            del holder[key]
        case 1:
            holder[key] = random.choice(ODD_VALUES)
        case 2 if isinstance(holder, dict):
            holder[name] = value
        case 2:
            holder.insert(key, holder[key])
        case 3 | 4 if isinstance(holder[key], str):
            holder[key] = mutate(holder[key].encode(errors="replace")).decode(errors="ignore")
        case _:
            holder[key] = random.choice([other for its_name, other in fields if its_name == key] or [value])
    with suppress(RecursionError):
        lines[at] = found[0] + json.dumps(found[1]).encode()
    return b"\n".join(lines)


def stretcher(data, random, words):
    """Returns a function that makes the input about as long as it is told, by repeating one or two pieces in it."""
    cuts = sorted(random.randint(0, len(data)) for _ in range(random.choice((1, 1, 2))))
    if random.random() < 0.3:  # whole lines
        cuts = [data.rfind(b"\n", 0, cut) + 1 for cut in cuts]
        pieces = [b"".join(data[cut:].splitlines(keepends=True)[: random.randint(1, 3)]) for cut in cuts]
    elif random.random() < 0.5:
        pieces = [data[cut : cut + random.choice((1, 1, 2, 4, 8, 20, 60))] for cut in cuts]
    else:
        pieces = [b"".join(random.choices(words, k=random.randint(1, 3))) for _ in cuts]
    parts = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    def stretched(length):
        times = max(length - len(data), 0) // max(sum(map(len, pieces)), 1)
        return b"".join(part + piece * times for part, piece in zip(parts, [*pieces, b""], strict=True))

    return stretched
