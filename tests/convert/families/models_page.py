"""docs/models.md, from the family tables and the cases that prove them."""

import json
import textwrap

from tests.support.programs import ingot

PROJECTOR = "clip"
WRAPPERS = "Wrappers"
# test_projectors.py proves these without a case.
TWINS = ["Pixtral and Mistral 3 vision, in Mistral's format"]
INTRODUCTION = """\
# Supported models

Ingot converts {families} families of language models, in {architectures} GGUF architectures, and
{projectors} families of projectors. `convert --print-supported-models` lists each class and its
family. A fine-tune converts if its class is listed, and any other is refused by name.

The tests generate this page. They make a tiny model of each family, with strong random weights, and
group the families by what that proves. Where b9222 has an architecture, it must give 1.0's outputs,
but for [these](convert.md#what-the-runtime-needs).
"""
# The best first.
PROOFS = {
    "outputs": "llama.cpp 1.0 gives transformers' outputs, within 1e-5 (2e-3 where ggml "
    "approximates GELU, and 5e-3 for some towers)",
    "runs": "llama.cpp runs the file, but its outputs are compared with nothing",
    "converter": "The file cannot run alone, so it is only compared with llama.cpp's converter",
    "twin": "The tensors equal those from the same model in transformers' format",
}


def proofs_of(case):
    run = "runs" if case.is_stand_in else "outputs"
    return {name for name, has in ((run, case.output), ("converter", case.converter)) if has}


def by_proof(families, proofs):
    names = {proof: [] for proof in PROOFS}
    for name in sorted((family["name"] for family in families), key=str.lower):
        held = [proof for proof in PROOFS if proof in proofs.get(name, ())]
        assert held, f"no case proves {name}"
        names[held[0]].append(name)
    paragraphs = [f"**{text}:** {'; '.join(names[proof])}." for proof, text in PROOFS.items()]
    return "".join(f"\n{textwrap.fill(text, 100, break_on_hyphens=False)}\n" for text in paragraphs)


def render(proven):
    """`proven` is a list of (a family's name, a case of it)."""
    families = json.loads(ingot("convert", "--print-supported-models", "--json").stdout)["families"]
    projectors = [family for family in families if family["architecture"] == PROJECTOR]
    texts = [family for family in families if family not in projectors]
    models = [family for family in texts if family["name"] != WRAPPERS]
    page = INTRODUCTION.format(
        families=len(models),
        architectures=len({family["architecture"] for family in models}),
        projectors=len(projectors),
    )
    proofs = {name: {"twin"} for name in TWINS} | {WRAPPERS: {"outputs"}}
    for name, case in proven:
        proofs.setdefault(name, set()).update(proofs_of(case))
    return page + by_proof(families, proofs)
