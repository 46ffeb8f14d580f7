"""Mixtures of experts."""

from tests.support.tiny_models import Case

CASES = [
    Case("mixtral", "MixtralForCausalLM"),
    Case("mixtral-fused", "MixtralForCausalLM", original_format=False, converter=False),
]
