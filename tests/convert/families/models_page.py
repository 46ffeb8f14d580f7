"""docs/models.md, from the family tables and the cases that prove them."""

import json

from tests.support.programs import ingot

PROJECTOR = "clip"
# test_projectors.py proves these without a case.
TWINS = ["Pixtral and Mistral 3 vision, in Mistral's format"]
INTRODUCTION = """\
# Supported models

`convert` takes {families} families of language models, in {architectures} GGUF architectures, and
{projectors} families of projectors. A fine-tune converts if its class is listed. So does the language
model inside a wrapper that is not listed, such as LLaVA, if its own class or model type is known.

This page is generated from the family tables and their tests
([adding-a-family.md](adding-a-family.md)). Each family is tested on tiny models with strong random
weights:

| Proof | Meaning |
|-|-|
| outputs | llama.cpp b9222 runs the file, and its logits or embeddings match transformers': relative error under 1e-5, or 2e-3 where ggml approximates GELU |
| converter | Its tensors, and the keys that llama.cpp's converter writes, equal that converter's, but for differences that the test names |
| twin | Its tensors equal those made from the same model in transformers' format |

A family with only the converter's proof is one that b9222 or transformers cannot run. The class
`params.json` stands for `--mistral-format`.
"""  # noqa: E501


def proofs_of(case):
    return {name for name, has in (("outputs", case.output), ("converter", case.converter)) if has}


def table(title, families, proofs):
    rows = [f"\n## {title}\n\n| Family | Architecture | Classes | Proof |\n|-|-|-|-|\n"]
    for family in sorted(families, key=lambda family: family["name"].lower()):
        proof = ", ".join(sorted(proofs.get(family["name"], ()), reverse=True))
        assert proof, f"no case proves {family['name']}"
        cells = [family["name"], family["architecture"], ", ".join(family["classes"]), proof]
        rows.append(f"| {' | '.join(cells)} |\n")
    return "".join(rows)


def render(proven):
    """`proven` is a list of (a family's name, a case of it)."""
    families = json.loads(ingot("convert", "--print-supported-models", "--json").stdout)["families"]
    projectors = [family for family in families if family["architecture"] == PROJECTOR]
    texts = [family for family in families if family not in projectors]
    page = INTRODUCTION.format(
        families=len(texts),
        architectures=len({family["architecture"] for family in texts}),
        projectors=len(projectors),
    )
    proofs = {name: {"twin"} for name in TWINS}
    for name, case in proven:
        proofs.setdefault(name, set()).update(proofs_of(case))
    page += table("Language models", texts, proofs)
    return page + table("Projectors (`--mmproj`)", projectors, proofs)
