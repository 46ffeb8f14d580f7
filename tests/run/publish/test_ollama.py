"""`--ollama` and publish's Modelfile, on the real Ollama, which listens on loopback."""

import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass
from datetime import date
from http.client import HTTPConnection

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tests.run.publish.conftest import CHATML
from tests.run.publish.test_folder import QUICK, publish
from tests.support import real_models
from tests.support.loopback_hub import isolated_env
from tests.support.programs import LLAMA_CPP_SOURCE, ORACLES, ingot, run

OLLAMA = ORACLES / "ollama/bin/ollama"
ODD_TEXT = 'a"""\nFROM other\nSYSTEM x {{ .Prompt }} \\ é\u2028'
OWN_TEMPLATES = {
    "chatml": CHATML,
    "odd-text": "{% for m in messages %}{{ "
    + json.dumps(ODD_TEXT, ensure_ascii=False)
    + " }}{{ m.role }}: {{ m.content }}{% endfor %}",
}


@dataclass
class Server:
    host: str
    env: dict

    def post(self, path, **body):
        connection = HTTPConnection(self.host)
        connection.request("POST", f"/api/{path}", json.dumps(body))
        reply = connection.getresponse()
        answer = json.load(reply)
        connection.close()
        assert reply.status == 200, answer
        return answer

    def chat(self, model, messages, **more):
        options = {"num_thread": 1, "num_ctx": 512}
        body = {"messages": messages, "options": options, "stream": False}
        return self.post("chat", model=model, **body, **more)

    def prompt(self, model, messages):
        answer = self.chat(model, messages, _debug_render_only=True)
        return answer["_debug_info"]["rendered_template"]

    def stops(self, model):
        return set(re.findall(r'stop +"(.*)"', self.post("show", model=model)["parameters"]))


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home = tmp_path_factory.mktemp("ollama")
    env = isolated_env(home) | {
        "HOME": str(home),
        "PATH": f"{OLLAMA.parent}:{os.environ['PATH']}",
        "OLLAMA_HOST": "127.0.0.1:0",
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_MAX_LOADED_MODELS": "1",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([OLLAMA, "serve"], env=os.environ | env, errors="replace", **pipes) as up:
        found = (re.search(r"Listening on (127\.0\.0\.1:\d+)", line) for line in up.stdout)
        host = next(filter(None, found))[1]
        log = threading.Thread(target=up.stdout.read)
        log.start()
        yield Server(host, env | {"OLLAMA_HOST": host})
        up.terminate()
        log.join()


def conversation(*roles):
    return [{"role": role, "content": f"Message {n}."} for n, role in enumerate(roles)]


def jinja_prompt(template, messages, token="<|endoftext|>"):
    jinja = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    return jinja.from_string(template).render(
        messages=messages, add_generation_prompt=True, bos_token=token, eos_token=token
    )


def test_a_real_model_answers_with_its_system_prompt_and_stops(ollama, tmp_path):
    folder = real_models.checkpoint(real_models.SMOLLM)
    (tmp_path / "keys.json").write_text('{"general.sampling.temp": 0.0}')
    flags = ("--outtype", "q8_0", "--metadata", tmp_path / "keys.json", "-t", 1)
    output = tmp_path / 'a "b".gguf'
    ingot("convert", folder, "-o", output, *flags, "--ollama", "me/smol:q8", env=ollama.env)

    assert ollama.stops("me/smol:q8") == {"<|im_end|>"}
    shown = ollama.post("show", model="me/smol:q8")
    assert shown["system"].startswith("You are a helpful AI assistant named SmolLM")
    assert re.search(r"temperature +0$", shown["parameters"], re.MULTILINE)
    template = json.loads((folder / "tokenizer_config.json").read_text())["chat_template"]
    question = [{"role": "user", "content": "What is the capital of France?"}]
    assert ollama.prompt("me/smol:q8", question) == jinja_prompt(template, question)
    assert ollama.chat("me/smol:q8", question)["done_reason"] == "stop"
    said = run(OLLAMA, "run", "me/smol:q8", question[0]["content"], env=ollama.env).stdout
    assert "Paris" in said and "<|im_" not in said


@pytest.mark.parametrize(
    "name", [*OWN_TEMPLATES, "Qwen-Qwen2.5-7B-Instruct", "microsoft-Phi-3.5-mini-instruct"]
)
def test_ollama_prompts_as_the_jinja_template_does(ollama, model, tmp_path, name):
    path = LLAMA_CPP_SOURCE / f"models/templates/{name}.jinja"
    template = OWN_TEMPLATES.get(name) or path.read_text()
    (model / "chat_template.jinja").write_text(template)
    ingot("convert", model, "-o", tmp_path / "m.gguf", "--ollama", "tiny", env=ollama.env)
    for system in ([], ["system"]):
        for earlier in ([], ["user", "assistant"] * 2):
            messages = conversation(*system, *earlier, "user")
            assert ollama.prompt("tiny", messages) == jinja_prompt(template, messages)


def test_a_prompts_date_is_the_day_on_which_it_is_asked(ollama, model, tmp_path):
    dated = CHATML.replace("Be brief.", "It is {{ strftime_now('%d %b %Y') }}.")
    (model / "chat_template.jinja").write_text(dated)
    ingot("convert", model, "-o", tmp_path / "m.gguf", "--ollama", "dated", env=ollama.env)
    before = date.today()
    prompt = ollama.prompt("dated", conversation("user"))
    assert any(f"system\nIt is {day}.<" in prompt for day in (before, date.today()))


def test_a_published_folder_is_ready_for_ollama_create(ollama, model, tmp_path):
    publish(model, tmp_path / "out", *QUICK)
    run(OLLAMA, "create", "published", "-f", "Modelfile", cwd=tmp_path / "out", env=ollama.env)
    assert ollama.post("show", model="published")["system"] == "Be brief."
    assert ollama.stops("published") == {"<|endoftext|>", "<|im_end|>"}


@pytest.mark.parametrize(
    "flags", ["--outtype=f16,q8_0", "--split-max-tensors=4", "--vocab-only", "--ollama=-f"]
)
def test_what_ollama_cannot_take_is_refused_before_the_work(ollama, model, tmp_path, flags):
    result = ingot("convert", model, "-o", tmp_path, "--ollama=x", flags, env=ollama.env, expect=2)
    assert "--ollama" in result.stderr
    assert not list(tmp_path.glob("*.gguf"))


def test_a_missing_ollama_is_reported_before_the_work(model, tmp_path):
    env = {"PATH": str(tmp_path)}
    result = ingot("convert", model, "-o", tmp_path, "--ollama=x", env=env, expect=2)
    assert "needs Ollama installed" in result.stderr
    assert not list(tmp_path.glob("*.gguf"))
