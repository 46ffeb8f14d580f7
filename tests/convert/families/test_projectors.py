"""--mmproj: against transformers through libmtmd, and against llama.cpp's converter."""

import json
import shutil

import numpy as np
import pytest
from gguf import GGUFReader

from tests.convert.families import projector_cases
from tests.support import llama_conversion, tiny_models
from tests.support.programs import ingot, probe

NOISE = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
# The two spectrograms differ a little.
SOUND_TOLERANCE = 5e-3


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """Gives a projector's model, and a folder of model/, text.gguf and mmproj.gguf."""
    made = {}

    def make(projector):
        if str(projector) not in made:
            place = tmp_path_factory.mktemp(str(projector))
            model = tiny_models.save_model(projector.case, place / "model")
            projector.write_processor(place / "model")
            tiny_models.convert(place / "model", place / "text.gguf")
            tiny_models.convert(place / "model", place / "mmproj.gguf", "--mmproj")
            made[str(projector)] = model, place
        return made[str(projector)]

    return make


def encode(place, data, name="mmproj.gguf"):
    """What the library makes of an image [height, width, 3], or of sound."""
    data.tofile(place / "in")
    files = [place / file for file in ("text.gguf", name, "in", "out")]
    size = data.shape[1::-1] if data.ndim == 3 else ()
    probe("oracles/mtmd_embeddings", *files, *size, env={"OMP_NUM_THREADS": "1"})
    return np.fromfile(place / "out", np.float32)


def image_for(projector):
    return np.random.default_rng(0).integers(0, 256, (*projector.size, 3), np.uint8)


each_projector = pytest.mark.parametrize("projector", projector_cases.PROJECTORS, ids=str)


@each_projector
def test_image_embeddings_match_transformers(projector, converted):
    import torch

    model, place = converted(projector)
    image = image_for(projector)
    pixels = (image / 255 - projector.processor["image_mean"]) / projector.processor["image_std"]
    with torch.no_grad():
        expected = projector.embed(model, torch.tensor(pixels).float().permute(2, 0, 1)[None])
    error = tiny_models.relative_error(encode(place, image), expected.numpy().ravel())
    assert error < projector.case.tolerance


def test_sound_embeddings_match_transformers(converted):
    import torch
    import transformers

    model, place = converted(projector_cases.GEMMA4_AUDIO)
    # With eager attention, transformers reads this tower's mask the wrong way round.
    model.model.audio_tower.config._attn_implementation = "sdpa"
    features = transformers.Gemma4AudioFeatureExtractor()([NOISE], return_tensors="pt")
    with torch.no_grad():
        result = model.model.get_audio_features(**features)
    expected = result.pooler_output[result.attention_mask].numpy().ravel()
    assert tiny_models.relative_error(encode(place, NOISE), expected) < SOUND_TOLERANCE


@each_projector
def test_files_agree_with_llama_cpp_and_are_valid(projector, converted):
    _, place = converted(projector)
    files = [place / "mmproj.gguf"]
    if projector.case.converter:
        files.append(place / "theirs.gguf")
        llama_conversion.convert_without_vocabulary(place / "model", files[1], "--mmproj")
        assert llama_conversion.differences(*files, projector.case.differs) == {}
    for file in files:
        assert probe("tools/family_check", file).stdout == ""
        ingot("validate", file)


@pytest.mark.parametrize("outtype", ["f16", "bf16", "q8_0"])
@pytest.mark.parametrize(
    "projector",
    [projector_cases.GEMMA3, projector_cases.MISTRAL3, projector_cases.GEMMA4_AUDIO],
    ids=str,
)
def test_smaller_types_still_run(projector, outtype, converted):
    _, place = converted(projector)
    tiny_models.convert(place / "model", place / f"{outtype}.gguf", "--mmproj", outtype=outtype)
    image = image_for(projector)
    actual = encode(place, image, f"{outtype}.gguf")
    assert 0 < tiny_models.relative_error(actual, encode(place, image)) < 0.05


def test_quantize_leaves_what_the_library_needs_as_floats(converted):
    for projector, data in (
        (projector_cases.GEMMA3, image_for(projector_cases.GEMMA3)),
        (projector_cases.GEMMA4_AUDIO, NOISE),
    ):
        _, place = converted(projector)
        ingot("quantize", place / "mmproj.gguf", place / "small.gguf", "q8_0", "--device", "cpu")
        actual = encode(place, data, "small.gguf")
        assert 0 < tiny_models.relative_error(actual, encode(place, data)) < 0.05


def test_mistral_format_gives_the_same_tensors(converted, tmp_path):
    _, place = converted(projector_cases.MISTRAL3)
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
    folder = shutil.copytree(converted(projector)[1] / "model", tmp_path / "model")
    tiny_models.edit_json(
        folder / "config.json", lambda old: old | {"vision_config": old["vision_config"] | changes}
    )
    assert reason in tiny_models.convert(folder, tmp_path / "out.gguf", "--mmproj", expect=1).stderr


def test_processor_is_needed_under_either_name(converted, tmp_path):
    _, place = converted(projector_cases.GEMMA3)
    folder, output = shutil.copytree(place / "model", tmp_path / "model"), tmp_path / "out.gguf"
    (folder / "preprocessor_config.json").unlink()
    refusal = tiny_models.convert(folder, output, "--mmproj", expect=1)
    assert "preprocessor_config.json" in refusal.stderr
    nested = {"image_processor": projector_cases.PROCESSOR}
    (folder / "processor_config.json").write_text(json.dumps(nested))
    tiny_models.convert(folder, output, "--mmproj")
    assert llama_conversion.differences(output, place / "mmproj.gguf") == {}
