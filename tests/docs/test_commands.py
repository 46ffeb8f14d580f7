"""The manual's commands run.

Each page's ```sh blocks run in order in a folder of their own, which holds a tiny checkpoint in
model/, its model-bf16.gguf, an adapter, a copy without the tokenizer, and a text. Every repo on the
Hub is that checkpoint, and full calibration is cut short. A command that needs more, such as Slurm
or Ollama, stands in an indented block.
"""

import json
import os
import re
import shutil

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.run.publish.conftest import write_llama
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN, ROOT, ingot, run

WIDTH = 256  # a block of a K-quant
RANK = 4
FULL = "--calibrate full"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TASKS = ["README", "at-home", "finetunes", "publish", "validate", "clusters"]


def commands_of(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


def write_adapter(folder):
    folder.mkdir()
    random = np.random.default_rng(0)
    module = "base_model.model.model.layers.0.self_attn.q_proj"
    shapes = {f"{module}.lora_A.weight": (RANK, WIDTH), f"{module}.lora_B.weight": (WIDTH, RANK)}
    pair = {name: random.normal(0, 0.1, shape).astype("f4") for name, shape in shapes.items()}
    save_file(pair, folder / "adapter_model.safetensors")
    settings = {"peft_type": "LORA", "r": RANK, "lora_alpha": RANK}
    settings |= {"target_modules": ["q_proj"], "base_model_name_or_path": "org/model"}
    (folder / "adapter_config.json").write_text(json.dumps(settings))


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    model = write_llama(folder / "model", WIDTH)
    ingot("convert", model, "--outtype", "bf16", "-o", folder / "model-bf16.gguf")
    write_adapter(folder / "adapter")
    tokenizer = shutil.ignore_patterns("tokenizer*", "chat_template*")
    shutil.copytree(model, folder / "checkpoint-500", ignore=tokenizer)
    shutil.copy(ROOT / "LICENSE", folder / "text.txt")
    (folder / "bin").symlink_to(BIN)
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if commands_of(p)], ids=lambda page: page.stem)
def test_a_pages_commands_run(page, folder, tmp_path):
    commands = commands_of(page).replace(FULL, f"{FULL} --calibration-tokens 2048")
    repo = shutil.copytree(folder / "model", tmp_path / "repo")
    with LoopbackHub() as hub:
        commit = hub.publish("org/model", repo)
        for name in re.findall(r"(?:hf://|--remote )([\w.-]+/[\w.-]+)", commands):
            hub.publish(name, repo)
        env = hub.env | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        run("bash", "-exc", commands.replace("COMMIT", commit), env=env, cwd=folder)


def test_every_task_has_commands():
    assert set(TASKS) <= {page.stem for page in PAGES if commands_of(page)}


def test_ci_builds_and_tests_as_the_readme_says():
    steps = (ROOT / ".ci/run").read_text().replace("make -s ", "make ")
    lines = re.findall(r"^    (scripts/setup.sh.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    commands = [command for line in lines for command in line.split(" && ")]
    assert len(commands) >= 4
    for command in commands:
        assert re.search(rf"^{re.escape(command)}( &)?$", steps, re.MULTILINE), command
