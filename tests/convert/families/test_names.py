"""The names in the families' tables. The engine takes a name that it does not know for a setting
that the config lacks, so a misspelt one is null, and no conversion need ever notice.
"""

import functools
import graphlib
import json
import re
from importlib.util import find_spec
from pathlib import Path

from tests.support.newer_transformers import PACKAGES
from tests.support.programs import LLAMA_CPP_SOURCE, ROOT, probe

BUILT_IN = {"null", "true", "false", "layer", "index", "root", "in"}
# Settings that only the models' own code reads, and neither transformers nor llama.cpp's converter.
REMOTE_SETTINGS = set(
    [
        "activation_fn_name",
        "activation_type",
        "alibi_scaling",
        "attn_type_list",
        "eagle_config",
        "expert_choice_router",
        "feed_forward_type",
        "latent_moe_use_norm",
        "max_attn_value",
        "mla_use_output_gate",
        "moe_layer_frequency",
        "multi_query_attention",
        "mup_scale_qk_dot_by_d",
        "parallel_attn_mlp_res",
        "postnorm",
        "projector_act",
        "ps_version",
        "rope_layout",
        "sbert_ce_default_activation_function",
        "scale_qk_dot_by_d",
        "select_layer",
        "sentence_transformers",
        "share_input_output_layers",
        "theta",
        "tie_embeddings",
        "use_cla",
        "use_dynamic_ntk",
        "use_logn_attn",
        "weight_tying",
        "yarn_only_types",
    ]
)
NAME = re.compile(r"(?<![\w.@])([A-Za-z_]\w*)\b(?!\()")
KEY = re.compile(r"@([\w.]+)|whole_key\('([\w.]+)'\)")


@functools.cache
def tables():
    return json.loads(probe("tools/family_tables").stdout)


def families():
    return [family for family in tables().values() if family["title"]]


def in_merging_order(family, seen):
    for base in family["extends"]:
        if base not in seen:
            seen.add(base)
            yield from in_merging_order(tables()[base], seen)
    yield family


def merged(family):
    """{(table, name): its rows}, as the engine merges them."""
    rules = {}
    for part in in_merging_order(family, set()):
        own = {}
        for row in part["rows"]:
            own.setdefault((row["table"], row["name"]), []).append(row)
        rules |= own
    return rules


def expressions_of(row):
    braces = [
        text for pattern in row.get("patterns", ()) for text in re.findall(r"{(.*?)}", pattern)
    ]
    return row["expressions"] + braces


def settings_in(expression):
    return set(re.findall(r"setting\('(\w+)'\)", expression))


def plain_names_in(expression):
    strings = re.findall(r"\('([^']*)'", expression)  # the names of tensors
    filled = [text for string in strings for text in re.findall(r"{(.*?)}", string)]
    return set(NAME.findall(" ".join([re.sub(r"'[^']*'", "", expression), *filled])))


def names_in(expression):
    return plain_names_in(expression) | settings_in(expression)


@functools.cache
def names_in_code():
    """Whatever the C code may evaluate: the words of its strings, outside the tables."""
    code = "".join(path.read_text() for path in (ROOT / "convert").rglob("*.c"))
    code = re.sub(
        r"static const struct (definition|\w+_rule|limit|drop|rename) .*?\n};", "", code, flags=re.S
    )
    return set(re.findall(r"\w+", " ".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', code))))


def follow(family):
    """The definitions that the family's other rows lead to, and the names that have none."""
    rules = merged(family)
    rows = [
        row
        for (table, _), rows in rules.items()
        if table not in ("terms", "defaults")
        for row in rows
    ]
    defined = {name for table, name in rules if table in ("terms", "defaults")}
    waiting = {name for row in rows for text in expressions_of(row) for name in names_in(text)}
    waiting |= defined & names_in_code()
    seen, reached = set(), []
    while waiting:
        seen.add(name := waiting.pop())
        for row in rules.get(("terms", name), []) + rules.get(("defaults", name), []):
            reached.append(row)
            waiting |= names_in(row["expressions"][0]) - seen
    return reached, seen - defined - BUILT_IN


def known_settings():
    transformers = Path(find_spec("transformers").origin).parent
    sources = [
        *transformers.glob("models/*/configuration_*.py"),
        *transformers.glob("models/*/image_processing_*.py"),
        *transformers.glob("*configuration_utils.py"),
        *PACKAGES.glob("transformers/models/*/configuration_*.py"),
        *(LLAMA_CPP_SOURCE / "conversion").glob("*.py"),
    ]
    # Fields, attributes and strings; but not prose.
    setting = re.compile(r"""^ +(\w+):|self\.(\w+)|["'](\w+)["']""", re.M)
    return {"".join(match) for path in sources for match in setting.findall(path.read_text())}


def test_every_name_is_defined_or_is_a_known_setting():
    known = known_settings()
    unknown = {name: family["title"] for family in families() for name in follow(family)[1] - known}
    assert {name: title for name, title in unknown.items() if name not in REMOTE_SETTINGS} == {}
    assert REMOTE_SETTINGS - unknown.keys() == set(), "these are no longer needed"


def test_every_definition_is_used_by_some_family():
    used = {id(row) for family in families() for row in follow(family)[0]}
    definitions = [
        (part["title"] or "a part", row)
        for part in tables().values()
        for row in part["rows"]
        if row["table"] in ("terms", "defaults")
    ]
    assert [f"{title}: {row['name']}" for title, row in definitions if id(row) not in used] == []


def circle_in(rules):
    """A plain name means a term before a default; setting('name') means only the default."""
    uses = {}
    for (table, name), rows in rules.items():
        if table in ("terms", "defaults"):
            text = rows[0]["expressions"][0]
            terms = {used for used in plain_names_in(text) if ("terms", used) in rules}
            settings = plain_names_in(text) - terms | settings_in(text)
            uses[table, name] = {("terms", used) for used in terms}
            uses[table, name] |= {("defaults", used) for used in settings}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return [name for _, name in error.args[1]]
    return None


def test_no_definition_leads_back_to_itself():
    circles = {family["title"]: circle_in(merged(family)) for family in families()}
    assert {title: circle for title, circle in circles.items() if circle} == {}
    assert circle_in({("terms", "a"): [{"expressions": ["a ?? 1"]}]}) == ["a", "a"]
    assert circle_in({("terms", "a"): [{"expressions": ["setting('a') ?? 1"]}]}) is None


def test_every_key_that_is_read_is_one_that_the_runtime_or_a_family_has():
    rows = [row for part in tables().values() for row in part["rows"]]
    written = {row["name"] for row in rows if row["table"] == "keys"}
    read = {
        "".join(key) for row in rows for text in expressions_of(row) for key in KEY.findall(text)
    }
    assert read - written == {"general.type"}  # which every file gets


def test_a_row_that_cancels_another_has_one_to_cancel():
    cancelling, effective = {}, set()
    for family in families():
        names = set()
        for part in in_merging_order(family, set()):
            for row in part["rows"]:
                if (row["table"], row["expressions"]) in (
                    ("limits", ["true"]),
                    ("tensors", ["false"]),
                ):
                    cancelling[id(row)] = f"{part['title'] or 'a part'}: {row['name']}"
                    effective |= {id(row)} if (row["table"], row["name"]) in names else set()
            names |= {(row["table"], row["name"]) for row in part["rows"]}
    assert [name for row, name in cancelling.items() if row not in effective] == []
