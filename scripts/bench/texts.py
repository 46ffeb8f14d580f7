"""Three texts that share no source: one to calibrate on, one to tune on, one to report on.

Prose comes from Debian's `fortunes` package and code from the oracles' Python library. The long
texts add chats: the tasks that people wrote for Self-Instruct (Wang and others, 2022).
"""

import json
import sysconfig
from pathlib import Path

from tests.support.programs import ROOT

FORTUNES = Path("/usr/share/games/fortunes")
LIBRARY = Path(sysconfig.get_path("stdlib"))

SOURCES = {
    "calibration": (
        ["cookie", "computers", "people", "work", "art", "songs-poems"],
        ["argparse.py", "tarfile.py"],
    ),
    "tuning": (["politics", "law", "humorists"], ["difflib.py"]),
    "reporting": (["science", "literature", "education"], ["mailbox.py"]),
}
PASSAGE_CHARACTERS = 1000
ROUNDS = 24


def text(purpose: str) -> str:
    """Passages from each source in turn, so that even the first few chunks are a mixture."""
    prose, code = SOURCES[purpose]
    sources = [
        (FORTUNES / name).read_text(errors="ignore").replace("\n%\n", "\n\n") for name in prose
    ]
    sources += [(LIBRARY / name).read_text() for name in code]
    passages = []
    for round_index in range(1, ROUNDS + 1):
        for source in sources:
            start = source.index("\n\n", len(source) * round_index // (ROUNDS + 2))
            passages.append(source[start : start + PASSAGE_CHARACTERS].rpartition("\n")[0])
    return "".join(passages)


# Files of github.com/yizhongw/self-instruct.
CHATS = {"tuning": "user_oriented_instructions.jsonl", "reporting": "seed_tasks.jsonl"}
MORE_CODE = {"tuning": "pydoc.py", "reporting": "imaplib.py"}
LONG_ROUNDS = 50


def chat_of(line: str) -> str:
    task = json.loads(line)
    example = task["instances"][0]
    question = f"{task['instruction']}\n{example['input']}".strip()
    return f"User: {question}\nAssistant: {example['output']}\n\n"


def long_text(purpose: str, chats: Path) -> str:
    """Equal parts of prose, code and chat, a passage of each in turn."""
    prose, code = SOURCES[purpose]
    tasks = next(chats.rglob(CHATS[purpose])).read_text().splitlines()
    sources = [
        "".join((FORTUNES / name).read_text(errors="ignore") for name in prose),
        "".join((LIBRARY / name).read_text() for name in [*code, MORE_CODE[purpose]]),
        "".join(map(chat_of, tasks)),
    ]
    passages = []
    for round_index in range(LONG_ROUNDS):
        for source in sources:
            start = len(source) * round_index // LONG_ROUNDS
            passage = source[start : start + PASSAGE_CHARACTERS].replace("\n%\n", "\n\n")
            passages.append(passage.partition(" ")[2].rpartition(" ")[0])
    return "\n\n".join(passages)


def own_text(checkpoint: Path) -> str:
    """Ingot's calibration text, mixed and rendered as Ingot does it, for llama-imatrix."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    placed = []
    for path in sorted((ROOT / "calibrate/text").glob("*.jsonl")):
        content, start = path.read_bytes(), 0
        for line in content.splitlines(keepends=True):
            item = json.loads(line)
            if "messages" in item and tokenizer.chat_template:
                document = str(tokenizer.apply_chat_template(item["messages"], tokenize=False))
            else:
                said = (f"{one['role']}: {one['content']}\n\n" for one in item.get("messages", []))
                document = item.get("text", "".join(said)) + tokenizer.eos_token
            placed.append(((start + len(line) / 2) / len(content), document))
            start += len(line)
    return "".join(document for _, document in sorted(placed))
