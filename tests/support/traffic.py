"""Messages as a careless feed sends them."""

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

START = datetime(2025, 11, 10, tzinfo=UTC)


class Traffic:
    """Taps in no order, some sent again and some damaged, with a count of its own."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.expected = Counter()
        self._repeatable = []

    def messages(self, count):
        return [self._message() for _ in range(count)]

    def _message(self):
        kind = self.chance.random()
        if kind < 0.2 and self._repeatable:
            return self.chance.choice(self._repeatable)
        time = START + timedelta(seconds=self.chance.randrange(2 * 86_400))
        tap = {"time": time.isoformat(), "stop": f"S{self.chance.randrange(30)}"}
        if kind > 0.99:
            return json.dumps(tap).encode()[:-3]
        self.expected[time.replace(minute=0, second=0), tap["stop"]] += 1
        if kind > 0.6:  # Only offsets, or the body they came in, tell these apart.
            return json.dumps(tap).encode()
        self._repeatable.append(json.dumps(tap | {"id": len(self._repeatable)}).encode())
        return self._repeatable[-1]
