"""How the fuzzers run: briefly and always alike, unless `make fuzz` asks for more examples."""

import os
from contextlib import contextmanager

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("FASTREC_FUZZ_EXAMPLES", 0))


def fuzzer(test):
    """The test draws what it needs from its argument `data`."""
    chosen = settings(
        max_examples=EXAMPLES or 60,
        derandomize=not EXAMPLES,
        deadline=None,
        phases=[Phase.reuse, Phase.generate],  # a few changes to a sound input need no shrinking
        suppress_health_check=list(HealthCheck),
    )
    return chosen(given(data=st.data())(test))


@contextmanager
def may_refuse(naming=""):
    """Allows the errors that stand for a refusal, if `naming` is in their message."""
    try:
        yield
    except (ValueError, OSError, FloatingPointError) as error:
        if not str(error) or str(naming) not in str(error):
            raise
