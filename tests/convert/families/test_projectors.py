"""--mmproj: against transformers through libmtmd, and against llama.cpp's converter.

The images need no resizing and the sounds no padding, which llama.cpp does in its own way. Muse
Glimmer matches on square images only: llama.cpp resizes its table of positions with the height and
width swapped, as it says the trainer did. Ingot differs from the converter in these:

- LLaVA 1.5: converts it.
- Llama 4: names each layer's second norm ln2. The script's attn_post_norm is applied elsewhere.
- Gemma 3, LFM2-VL, InternVL, Qwen3-ASR, LightOnOCR, PaddleOCR-VL: also converts them as
  transformers 5 saves them.
- Pixtral, Mistral 3: also finds the [IMG_BREAK] embedding under language_model..
- Qwen2-VL: writes the tower's own feed-forward width.
- Gemma 3's last matrix; convolutions and patch embeddings: keeps them in F32.
"""

import functools
import json
import shutil
import sys

import numpy as np
import pytest
from gguf import GGUFReader

from tests.convert.families import projector_cases, towers
from tests.support import llama_conversion, newer_transformers, tiny_models
from tests.support.programs import ROOT, ingot, probe, run
from tests.support.tiny_models import relative_error
from tests.support.tiny_tokenizers import write_bpe

# The two spectrograms differ a little.
SOUND_TOLERANCE = 5e-3


def silent_text(model):
    model.get_input_embeddings().weight.zero_()


# Stands in for a projector's language model. Its tokens add nothing to streamed sound.
PLAIN_TEXT = tiny_models.Case(
    "text",
    "LlamaForCausalLM",
    tokenizer=functools.partial(write_bpe, specials=("<|endoftext|>", "[STREAMING_PAD]")),
    prepare=silent_text,
)


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """Gives a projector's folder of model/, text.gguf and mmproj.gguf."""
    made, shared = {}, tmp_path_factory.mktemp("shared")
    tiny_models.save_model(PLAIN_TEXT, shared / "text")
    tiny_models.convert(shared / "text", shared / "text.gguf", "--ignore=dead-tensor")

    def save(projector, folder):
        if not projector.case.is_newer:
            return projector.save(folder)
        if not (shared / str(projector)).exists():
            newer = {"PYTHONPATH": str(newer_transformers.PACKAGES)}
            run(sys.executable, "-m", towers.__name__, shared, env=newer, cwd=ROOT)
        return shutil.copytree(shared / str(projector), folder)

    def make(projector):
        if str(projector) not in made:
            place = tmp_path_factory.mktemp(str(projector))
            save(projector, place / "model")
            flags = ["--mmproj", *projector.case.flags]
            tiny_models.convert(place / "model", place / "mmproj.gguf", *flags)
            if projector.needs_multi_rope:
                shutil.copy(make(projector_cases.QWEN2_5) / "text.gguf", place)
            elif projector.needs_own_text:
                tiny_models.convert(place / "model", place / "text.gguf")
            else:
                shutil.copy(shared / "text.gguf", place)
            made[str(projector)] = place
        return made[str(projector)]

    return make


def encode(projector, place, name="mmproj.gguf", sound=False):
    """What the library makes of the projector's image or, if it has none or is asked, its sound."""
    sound = sound or projector.size is None
    (projector.sound() if sound else projector.image()).tofile(place / "in")
    files = [place / file for file in ("text.gguf", name, "in", "out")]
    more = ["stream"] if projector.streams else [] if sound else projector.size[::-1]
    probe("oracles/mtmd_embeddings", *files, *more, env={"OMP_NUM_THREADS": "1"})
    return np.fromfile(place / "out", np.float32)


def projectors_with(quality):
    return pytest.mark.parametrize(
        "projector", filter(quality, projector_cases.PROJECTORS), ids=str
    )


@projectors_with(lambda projector: projector.embed)
def test_image_embeddings_match_transformers(projector, converted):
    place = converted(projector)
    expected = np.load(place / "model/image.npy")
    assert relative_error(encode(projector, place), expected) < projector.case.tolerance


@projectors_with(lambda projector: projector.hear)
def test_sound_embeddings_match_transformers(projector, converted):
    place = converted(projector)
    expected = np.load(place / "model/sound.npy")
    assert relative_error(encode(projector, place, sound=True), expected) < SOUND_TOLERANCE


@projectors_with(lambda projector: projector.case.is_stand_in)
def test_a_tower_outside_transformers_runs_as_the_converters_does(projector, converted):
    place = converted(projector)
    llama_conversion.convert_without_vocabulary(place / "model", place / "other.gguf", "--mmproj")
    assert relative_error(encode(projector, place), encode(projector, place, "other.gguf")) < 2e-3


@projectors_with(bool)
def test_files_agree_with_llama_cpp_and_are_valid(projector, converted):
    place = converted(projector)
    files = [place / "mmproj.gguf"]
    if projector.case.converter:
        files.append(place / "theirs.gguf")
        llama_conversion.convert_without_vocabulary(place / "model", files[1], "--mmproj")
        assert llama_conversion.differences(*files, projector.case.differs) == {}
    for file in files:
        assert probe("tools/family_check", file).stdout == ""
        ingot("validate", file)


@projectors_with(bool)
def test_every_projector_runs_in_8_bits(projector, converted):
    place = converted(projector)
    flags = ["--mmproj", *projector.case.flags]
    tiny_models.convert(place / "model", place / "q8_0.gguf", *flags, outtype="q8_0")
    assert (place / "q8_0.gguf").stat().st_size < (place / "mmproj.gguf").stat().st_size
    assert relative_error(encode(projector, place, "q8_0.gguf"), encode(projector, place)) < 0.08


@pytest.mark.parametrize("outtype", ["f16", "bf16"])
@pytest.mark.parametrize(
    "projector",
    [projector_cases.GEMMA3, projector_cases.MISTRAL3, projector_cases.GEMMA4_AUDIO],
    ids=str,
)
def test_smaller_types_still_run(projector, outtype, converted):
    place = converted(projector)
    tiny_models.convert(place / "model", place / f"{outtype}.gguf", "--mmproj", outtype=outtype)
    assert (
        0
        < relative_error(encode(projector, place, f"{outtype}.gguf"), encode(projector, place))
        < 0.05
    )


def test_quantize_leaves_what_the_library_needs_as_floats(converted):
    for projector, sound in ((projector_cases.GEMMA3, False), (projector_cases.GEMMA4_AUDIO, True)):
        place = converted(projector)
        ingot("quantize", place / "mmproj.gguf", place / "small.gguf", "q8_0", "--device", "cpu")
        actual = encode(projector, place, "small.gguf", sound)
        assert 0 < relative_error(actual, encode(projector, place, sound=sound)) < 0.05


def test_mistral_format_gives_the_same_tensors(converted, tmp_path):
    place = converted(projector_cases.MISTRAL3)
    folder = shutil.copytree(place / "model", tmp_path / "model")
    rename = tiny_models.renaming(
        ("vision_tower", "vision_encoder"),
        ("model.embed_tokens", "tok_embeddings"),
        ("multi_modal_projector.linear_1", "vision_language_adapter.w_in"),
        ("multi_modal_projector.linear_2", "vision_language_adapter.w_out"),
        ("multi_modal_projector.norm", "pre_mm_projector_norm"),
        ("multi_modal_projector.", ""),
        *((f"{part}_proj", f"w{n}") for part, n in (("gate", 1), ("down", 2), ("up", 3))),
        *((f".{part}_proj", f".w{part}") for part in "qkvo"),
    )

    def in_pairs(name, tensor):
        is_rotated = name.startswith("vision") and name.endswith(("wq.weight", "wk.weight"))
        return tensor.view(2, 2, 8, 32).transpose(1, 2).reshape(32, 32) if is_rotated else tensor

    tiny_models.edit_weights(
        folder, lambda old: {n: in_pairs(n, t) for n, t in rename(old).items()}
    )
    (folder / "model.safetensors").rename(folder / "consolidated.safetensors")
    tower = projector_cases.TOWER | {"image_break_token_id": projector_cases.BREAK_TOKEN}
    (folder / "params.json").write_text(json.dumps({"dim": 64, "vision_encoder": tower}))
    files = tmp_path / "own.gguf", place / "mmproj.gguf"
    tiny_models.convert(folder, files[0], "--mmproj", "--mistral-format")
    assert llama_conversion.differences(*files, ("vision.image_mean", "vision.image_std")) == {}
    mean = GGUFReader(files[0]).fields["clip.vision.image_mean"].contents()
    assert mean == pytest.approx([0.48145466, 0.4578275, 0.40821073])


@pytest.mark.parametrize(
    ("projector", "changes", "reason"),
    [
        (projector_cases.GEMMA3, {"hidden_act": "relu"}, "gelu, quick_gelu or silu"),
        (projector_cases.GEMMA3, {"image_size": 80}, "scale_factor"),
        (projector_cases.QWEN2_5, {"window_size": 56}, "windows of 112"),
        (projector_cases.QWEN2_5, {"fullatt_block_indexes": [0]}, "fixed interval"),
        (projector_cases.MISTRAL3, {"rope_parameters": {"rope_theta": 500}}, "with 10000"),
    ],
    ids=str,
)
def test_tower_that_would_run_wrongly_is_refused(projector, changes, reason, converted, tmp_path):
    folder = shutil.copytree(converted(projector) / "model", tmp_path / "model")
    tiny_models.edit_json(
        folder / "config.json", lambda old: old | {"vision_config": old["vision_config"] | changes}
    )
    assert reason in tiny_models.convert(folder, tmp_path / "out.gguf", "--mmproj", expect=1).stderr


@projectors_with(lambda projector: projector.case.flags)
def test_a_tower_that_the_library_runs_otherwise_needs_the_flag(projector, converted, tmp_path):
    folder = converted(projector) / "model"
    refusal = tiny_models.convert(folder, tmp_path / "out.gguf", "--mmproj", expect=1)
    assert "--accept-differences" in refusal.stderr


def test_processor_is_needed_under_either_name(converted, tmp_path):
    place = converted(projector_cases.GEMMA3)
    folder, output = shutil.copytree(place / "model", tmp_path / "model"), tmp_path / "out.gguf"
    (folder / "preprocessor_config.json").unlink()
    refusal = tiny_models.convert(folder, output, "--mmproj", expect=1)
    assert "preprocessor_config.json" in refusal.stderr
    nested = {"image_processor": projector_cases.PROCESSOR}
    (folder / "processor_config.json").write_text(json.dumps(nested))
    tiny_models.convert(folder, output, "--mmproj")
    assert llama_conversion.differences(output, place / "mmproj.gguf") == {}
