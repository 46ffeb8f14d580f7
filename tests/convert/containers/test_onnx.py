"""ONNX files by ONNX Runtime's quantizer and model builder, judged by ONNX Runtime."""

import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import matmul_nbits_quantizer as nbits

from tests.support import tiny_models
from tests.support.checkpoints import assert_refused_when_cut, read_checkpoint, refusal
from tests.support.tiny_models import TOKENS, Case, llama_output, relative_error

NODE = "/model/layers.0/mlp/up_proj/MatMul"
WEIGHT = "model.layers.0.mlp.up_proj.weight"


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def one_node(operation, inputs, input_type, weight, name):
    node = helper.make_node(operation, inputs, ["y"], name)
    ends = [helper.make_tensor_value_info(*end, None) for end in (("x", input_type), ("y", 1))]
    graph = helper.make_graph(
        [node], "g", ends[:1], ends[1:], [numpy_helper.from_array(weight, "w")]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def product(inputs=96):
    weight = np.random.default_rng(0).standard_normal((inputs, 20)).astype(np.float16)
    return one_node("MatMul", ["x", "w"], TensorProto.FLOAT, weight.astype(np.float32), NODE)


def quantized(model, config_class=nbits.DefaultWeightOnlyQuantConfig, **options):
    config = config_class(**{"block_size": 32} | options)
    quantizer = nbits.MatMulNBitsQuantizer(model, bits=options.get("bits", 4), algo_config=config)
    quantizer.process()
    return quantizer.model.model


def save(model, tmp_path, name="model.onnx", external=False, model_type="llama"):
    path = tmp_path / "model" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=external, location="w.data", size_threshold=0)
    (tmp_path / "model/config.json").write_text(json.dumps({"model_type": model_type}))
    return path


def assert_product_matches(path, folder, inputs=96):
    (expected,) = session_of(path).run(None, {"x": np.eye(inputs, dtype=np.float32)})
    read = read_checkpoint(folder)
    assert list(read) == [WEIGHT]
    np.testing.assert_allclose(read[WEIGHT].values, expected.T, 0, 2e-6)
    return read[WEIGHT].type


@pytest.mark.parametrize("inputs", [96, 80], ids=["whole", "padded"])
@pytest.mark.parametrize("is_symmetric", [True, False])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_values_are_the_runtimes(tmp_path, bits, is_symmetric, inputs):
    path = save(quantized(product(inputs), bits=bits, is_symmetric=is_symmetric), tmp_path)
    exact_type = assert_product_matches(path, path.parent, inputs)
    if (bits, is_symmetric, inputs) == (4, True, 96):
        assert exact_type == "Q4_0"


def test_zero_points_that_are_floats(tmp_path):
    path = save(quantized(product(), nbits.HQQWeightOnlyQuantConfig), tmp_path)
    assert_product_matches(path, path.parent)


def test_an_unquantized_model_with_external_data_in_a_subfolder(tmp_path):
    save(quantized(product()), tmp_path, "onnx/model_q4.onnx")
    path = save(product(), tmp_path, "onnx/model.onnx", external=True)
    assert assert_product_matches(path, tmp_path / "model") == "F32"


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_a_quantized_embedding(tmp_path, is_symmetric):
    weight = np.random.default_rng(0).standard_normal((10, 64)).astype(np.float32)
    model = one_node("Gather", ["w", "x"], TensorProto.INT64, weight, "/model/embed_tokens/Gather")
    options = {"op_types_to_quantize": ("Gather",), "is_symmetric": is_symmetric}
    path = save(quantized(model, **options), tmp_path)
    (expected,) = session_of(path).run(None, {"x": np.arange(10)})
    actual = read_checkpoint(path.parent)["model.embed_tokens.weight"].values
    np.testing.assert_array_equal(actual, expected)


def test_a_graph_that_takes_many_reads(tmp_path):
    model = product()
    for index in range(400):
        model.graph.node.append(helper.make_node("Relu", ["y"], [f"{index:0{600 + index}}"]))
    path = save(model, tmp_path)
    assert_product_matches(path, path.parent)


def test_truncated_files_are_refused(tmp_path):
    path = save(quantized(product()), tmp_path, external=True)
    assert_refused_when_cut(path.with_name("w.data"))
    # What follows the graph is not read, so the cuts stop there.
    model = onnx.load(path, load_external_data=False)
    del model.opset_import[:]
    path.write_bytes(model.SerializeToString())
    assert_refused_when_cut(path)


def test_external_data_cannot_lie_outside_the_folder(tmp_path):
    path = save(product(), tmp_path, external=True)
    shutil.move(path.with_name("w.data"), tmp_path / "w.data")
    model = onnx.load(path, load_external_data=False)
    for location in ("../w.data", str(tmp_path / "w.data")):
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        assert f"has no file {location}" in refusal(path.parent)


def test_what_cannot_be_read_is_refused_by_name(tmp_path):
    folder = save(product(), tmp_path, model_type="gemma").parent
    assert "'gemma'" in refusal(folder)
    save(quantized(product(), quant_format=nbits.QuantFormat.QDQ), tmp_path)
    assert "DequantizeLinear" in refusal(folder)
    model = quantized(product())
    model.graph.node[0].attribute.append(helper.make_attribute("weight_prepacked", 1))
    save(model, tmp_path)
    assert "prepacked" in refusal(folder)
    model.graph.node[0].name = "n" * 1025
    save(model, tmp_path)
    assert "limit of 1024" in refusal(folder)


def build(source, folder, *options):
    from onnxruntime_genai.models import builder

    arguments = (None, str(source), str(folder), "int4", "cpu", str(folder.with_name("cache")))
    extras = builder.parse_extra_options(
        *arguments, ["accuracy_level=1", "hf_token=false", *options]
    )
    builder.create_model(*arguments, **extras)
    shutil.copy(source / "config.json", folder)


def runtime_logits(folder):
    session = session_of(folder / "model.onnx")
    feeds = {
        end.name: np.zeros((1, end.shape[1], 0, 16), np.float32) for end in session.get_inputs()[2:]
    }
    feeds |= {
        "input_ids": np.array([TOKENS]),
        "attention_mask": np.ones((1, len(TOKENS)), np.int64),
    }
    return session.run(["logits"], feeds)[0].ravel()


@pytest.mark.parametrize(
    ("case", "options"),
    [
        (Case("llama", "LlamaForCausalLM"), ()),
        (
            Case("tied", "LlamaForCausalLM", {"tie_word_embeddings": True}),
            ("op_types_to_quantize=MatMul/Gather",),
        ),
        (
            Case("phi3", "Phi3ForCausalLM", {"original_max_position_embeddings": 256}),
            ("is_symmetric=false",),
        ),
        (Case("qwen2", "Qwen2ForCausalLM"), ()),
        (Case("qwen3", "Qwen3ForCausalLM"), ()),
    ],
    ids=str,
)
def test_a_built_model_gives_the_runtimes_logits(tmp_path, case, options):
    tiny_models.save_model(case, tmp_path / "source")
    build(tmp_path / "source", tmp_path / "model", *options)
    tiny_models.convert(tmp_path / "model", tmp_path / "out.gguf")
    actual = llama_output(tmp_path / "out.gguf")
    assert relative_error(actual, runtime_logits(tmp_path / "model")) < tiny_models.EXACT
