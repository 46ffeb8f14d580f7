"""DeepSeek V4.1's map of tokens that count as one, on a real tokenizer."""

import json
import shutil

from gguf import GGUFReader

from tests.convert.families.cases.deepseek4 import V4, V41
from tests.support import tiny_models
from tests.support.llama_conversion import its_own_gguf_package
from tests.support.vocabularies import real_tokenizer

REPO = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_map_is_the_converters_and_its_size_is_checked(tmp_path):
    folder, output = tmp_path / "model", tmp_path / "out.gguf"
    shutil.copytree(real_tokenizer(REPO), folder)
    with its_own_gguf_package():
        from conversion.deepseek41 import engram_compressed_token_map
    expected, count = engram_compressed_token_map(folder)
    config = tiny_models.TINY | {name: V4[name] for name in V4 if "_types" not in name} | V41
    config |= {"architectures": ["DeepseekV41ForCausalLM"], "vocab_size": len(expected)}
    del config["rope_parameters"]

    def convert(stated, **options):
        stated = config | {"engram_compressed_vocab_size": stated}
        (folder / "config.json").write_text(json.dumps(stated))
        return tiny_models.convert(folder, output, "--vocab-only", **options)

    assert f"comes to {count} different tokens" in convert(count + 1, expect=1).stderr
    convert(count)
    assert GGUFReader(output).fields["deepseek41.engram.token_map"].contents() == expected
