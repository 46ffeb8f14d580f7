"""Tiny models that hear, and what transformers makes of sound with each."""

import functools

import numpy as np

from tests.convert.families.towers.projector import ACCEPTED, NO_LAYERS, Projector, Tower, drawn
from tests.support.tiny_models import renaming

LLAMA = {"model_type": "llama"}
ENCODER = {"d_model": 32, "encoder_ffn_dim": 128, "encoder_layers": 4, "encoder_attention_heads": 2}
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 128,
    "num_hidden_layers": 4,
    "num_attention_heads": 2,
}
# The converter rounds them to F16.
CONVOLUTIONS = ("a.conv?d.?.weight",)
# The library pads a short sound otherwise than transformers, so Whisper's get a whole window.
Ear = functools.partial(Projector, size=None, processor={}, seconds=30)
# The library miscounts stacked frames if their width is a power of two. No release's is.
STACKED = {"hidden_size": 160, "intermediate_size": 640, "num_hidden_layers": 3}


def hearing(name, model_class, tower, text=LLAMA, **fields):
    config = {"text_config": NO_LAYERS | text, "audio_config": tower}
    return Tower(
        name, f"{model_class}ForConditionalGeneration", config, **{"differs": CONVOLUTIONS} | fields
    )


def spectrogram(sound, **options):
    import transformers

    extractor = transformers.WhisperFeatureExtractor(feature_size=128)
    return extractor(sound, sampling_rate=16000, return_tensors="pt", **options).input_features


def qwen2_sound(model, sound):
    hidden = model.model.audio_tower(spectrogram(sound)).last_hidden_state
    return model.model.multi_modal_projector(hidden)


def masked_sound(model, sound, **options):
    import torch

    features = spectrogram(sound, **options)
    mask = torch.ones(1, features.shape[-1], dtype=torch.int)
    return model.model.get_audio_features(features, mask).pooler_output


def voxtral_sound(model, sound):
    """The library averages each two frames."""
    tower = model.model.audio_tower
    with tower.layer_norm.register_forward_pre_hook(
        lambda _, given: given[0].reshape(750, 2, -1).mean(1)
    ):
        frames = tower(spectrogram(sound)).last_hidden_state
    return model.model.multi_modal_projector(frames[:748].reshape(187, -1))


def live_sound(model, sound):
    """The library puts 32 tokens of silence before a stream, and 11 after its last one."""
    import transformers

    padded = np.pad(sound, (32 * 1280, 11 * 1280 + -len(sound) % 1280))
    extractor = transformers.VoxtralRealtimeFeatureExtractor()
    features = extractor(padded, sampling_rate=16000, return_tensors="pt").input_features
    return model.model.get_audio_features(features).pooler_output


def with_adapter(shapes, *renames):
    """An `edit_tensors` that gives Whisper's encoder another model's adapter."""

    def edit(tensors):
        kept = {name: tensor for name, tensor in tensors.items() if "audio_tower" in name}
        return renaming(*renames)(kept) | drawn(shapes)

    return edit


def remote(name, section, **settings):
    return lambda config: {
        "architectures": [name],
        "hidden_size": 64,
        section: config["audio_config"],
        **settings,
    }


def as_released_qwen3(config):
    sections = {name: config[name] for name in ("audio_config", "text_config")}
    return {"architectures": config["architectures"], "thinker_config": sections}


LIVE = {
    "head_dim": 32,
    "sliding_window": 20,
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
}
QWEN3 = ENCODER | {"output_dim": 64, "downsample_hidden_size": 8}
qwen3_sound = functools.partial(masked_sound, padding=False)
ULTRAVOX = {"ln_pre": (1280,), "linear_1": (128, 1280), "ln_mid": (64,), "linear_2": (64, 64)}
MERALION = {
    "mlp_adapter.0": (32, 480),
    "gate_proj": (32, 32),
    "pool_proj": (32, 32),
    "out_proj": (64, 32),
}

PROJECTORS = [
    Ear(hearing("qwen2-audio", "Qwen2Audio", ENCODER), hear=qwen2_sound),
    Ear(hearing("audio-flamingo3", "AudioFlamingo3", SIZES, differs=()), hear=masked_sound),
    Ear(hearing("voxtral", "Voxtral", SIZES | STACKED, flags=ACCEPTED), hear=voxtral_sound),
    Ear(
        hearing(
            "voxtral-realtime",
            "VoxtralRealtime",
            SIZES | LIVE,
            text={"model_type": "voxtral_realtime_text"},
        ),
        hear=live_sound,
        seconds=1,
        streams=True,
    ),
    Ear(hearing("qwen3-asr", "Qwen3ASR", QWEN3, converter=False), hear=qwen3_sound, seconds=1),
    Ear(
        hearing(
            "qwen3-asr-released",
            "Qwen3ASR",
            QWEN3,
            edit_config=as_released_qwen3,
            edit_tensors=renaming(
                ("model.multi_modal_projector.linear_", "model.audio_tower.proj"),
                ("model.audio_tower", "thinker.audio_tower"),
            ),
            # Its sines are computed in single precision.
            differs=(*CONVOLUTIONS, "a.conv_out.weight", "a.position_embd.weight"),
        ),
        hear=qwen3_sound,
        seconds=1,
    ),
    Ear(
        hearing(
            "ultravox",
            "Qwen2Audio",
            ENCODER | {"d_model": 160},
            is_stand_in=True,
            edit_config=remote("UltravoxModel", "audio_config", stack_factor=8),
            edit_tensors=with_adapter(
                {f"multi_modal_projector.{n}.weight": s for n, s in ULTRAVOX.items()}
            ),
        )
    ),
    Ear(
        hearing(
            "meralion",
            "Qwen2Audio",
            ENCODER,
            is_stand_in=True,
            edit_config=remote("MERaLiON2ForConditionalGeneration", "speech_config"),
            edit_tensors=with_adapter(
                {"ln_speech.weight": (32,), "ln_speech.bias": (32,)}
                | {f"speech_audio_adapter.{n}.weight": s for n, s in MERALION.items()}
                | {f"speech_audio_adapter.{n}.bias": s[:1] for n, s in MERALION.items()},
                ("audio_tower", "speech_encoder"),
            ),
        )
    ),
]
