"""llama-perplexity, as the oracle for KL divergence."""

import re

from tests.support.programs import llama


def divergence_log(source, quantized, text, logits, *flags):
    """What it prints of the two. The source's predictions go to `logits`, unless they are there."""
    flags += ("-f", text, "--no-escape", "-fit", "off", "--kl-divergence-base", logits)
    if not logits.exists():
        llama("perplexity", "-m", source, *flags)
    # On a busy machine, it may exit before its last lines are printed.
    logs = (llama("perplexity", "-m", quantized, *flags, "--kl-divergence") for _ in range(10))
    return next(log.stdout for log in logs if re.search(r"Same top p:.*%\n", log.stdout))


def figure(log, label):
    """A mean of that log, such as "Mean KLD", and its standard error."""
    words = r"\s+".join(map(re.escape, label.split()))
    return tuple(map(float, re.search(rf"{words}\s*:\s+(\S+) ±\s+(\S+)", log).groups()))
