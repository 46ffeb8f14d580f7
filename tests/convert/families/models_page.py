"""docs/models.md, from the family tables and the cases that prove them."""

import json

from tests.support.programs import ingot

PROJECTOR = "clip"
WRAPPERS = "Wrappers"
# test_projectors.py proves these without a case.
TWINS = ["Pixtral and Mistral 3 vision, in Mistral's format"]
INTRODUCTION = """\
# Supported models

`convert` takes {families} families of language models, in {architectures} GGUF architectures, and
{projectors} families of projectors. A fine-tune converts if its class is listed. A class in the row
"Wrappers" converts as the language model that it holds, if that is listed. Any other is refused.

This page is generated from the family tables and their tests
([adding-a-family.md](adding-a-family.md)). Each family is tested on tiny models with strong random
weights:

| Proof | Meaning |
|-|-|
| outputs | llama.cpp 1.0 runs the file, and its logits or embeddings match transformers': relative error under 1e-5, or 2e-3 where ggml approximates GELU |
| converter | Its tensors, and the keys that llama.cpp's converter writes, equal that converter's, but for differences that the test names |
| runs | llama.cpp 1.0 runs the file, but no transformers has the model, so its outputs are compared with nothing |
| twin | Its tensors equal those made from the same model in transformers' format |

A family with only the converter's proof is one that cannot run alone, such as a draft. Where b9222
has an architecture, it must give the outputs that 1.0 gives ([convert.md](convert.md) has the
exceptions). The class `params.json` stands for `--mistral-format`.
"""  # noqa: E501


def proofs_of(case):
    run = "runs" if case.is_stand_in else "outputs"
    return {name for name, has in ((run, case.output), ("converter", case.converter)) if has}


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
    models = [family for family in texts if family["name"] != WRAPPERS]
    page = INTRODUCTION.format(
        families=len(models),
        architectures=len({family["architecture"] for family in models}),
        projectors=len(projectors),
    )
    proofs = {name: {"twin"} for name in TWINS} | {WRAPPERS: {"outputs"}}
    for name, case in proven:
        proofs.setdefault(name, set()).update(proofs_of(case))
    page += table("Language models", texts, proofs)
    return page + table("Projectors (`--mmproj`)", projectors, proofs)
