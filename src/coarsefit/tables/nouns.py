"""What a result calls its pools, its trials and the unit of its amounts."""

import re
from typing import NamedTuple

# The singular's ending for each plural's. The first that fits is used.
_ENDINGS = (
    ("people$", "person"),
    ("mice$", "mouse"),
    ("lies$", "ly"),
    ("oes$", "o"),
    ("(sh|ch|ss|x)es$", r"\1"),
    ("(?<=[^aeiou])ies$", "y"),
    ("(?<!s)s$", ""),
)


class Nouns(NamedTuple):
    pools: str = "pools"
    trials: str = "trials"
    unit: str = ""

    @property
    def pool(self) -> str:
        for ending, singular in _ENDINGS:
            if re.search(ending, self.pools):
                return re.sub(ending, singular, self.pools)
        return self.pools
