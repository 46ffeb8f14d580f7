"""Small real tokenizers of each kind, written in milliseconds, with exactly `size` tokens.

`tokenizers`, sentencepiece and transformers load them. The special tokens come first.
"""

import itertools
import json
import string
from pathlib import Path

from sentencepiece import sentencepiece_model_pb2 as protobuf
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

SPACE = "\u2581"
LETTERS = "etaoinshrdlu"
CHAT_TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
PIECE = protobuf.ModelProto.SentencePiece


def write_json(path, value):
    Path(path).write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")


def save(folder, tokenizer, **config):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    write_json(
        folder / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast", **config}
    )
    return tokenizer


def words(first_letters, count):
    """`count` words, shortest first, each an earlier word (or first letter) and one more letter."""
    assert count >= 0, f"the vocabulary needs {-count} more tokens"
    endless = (
        "".join(letters)
        for length in itertools.count(1)
        for letters in itertools.product(first_letters, *[LETTERS] * length)
    )
    return list(itertools.islice(endless, count))


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def write_bpe(folder, size, specials=("<|endoftext|>",)):
    """Byte-level BPE as GPT-2 has it. The first special token is BOS and EOS. `size` >= 258."""
    base = [*specials, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    merged = words("\u0120" + LETTERS, size - len(base))
    tokenizer = Tokenizer(models.BPE(numbered(base + merged), [(w[:-1], w[-1]) for w in merged]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(specials))
    return save(
        folder, tokenizer, bos_token=specials[0], eos_token=specials[0], chat_template=CHAT_TEMPLATE
    )


def write_model_file(path, pieces, model_type, unk_id, bos_id, eos_id):
    """A SentencePiece file from (text, score, type) triples."""
    model = protobuf.ModelProto()
    for text, score, kind in pieces:
        model.pieces.add(piece=text, score=score, type=kind)
    trainer = model.trainer_spec
    trainer.model_type = model_type
    trainer.byte_fallback = any(kind == PIECE.BYTE for _, _, kind in pieces)
    trainer.unk_id, trainer.bos_id, trainer.eos_id = unk_id, bos_id, eos_id
    model.normalizer_spec.name = "identity"
    model.normalizer_spec.remove_extra_whitespaces = model_type == protobuf.TrainerSpec.UNIGRAM
    Path(path).write_bytes(model.SerializeToString())


def write_sentencepiece(folder, size, add_prefix=True):
    """SentencePiece BPE as Llama 2 has it, in tokenizer.model and tokenizer.json. `size` >= 272.

    <unk>, <s> and </s> are 0, 1 and 2. Gemma's has `add_prefix=False`.
    """
    pieces = [("<unk>", 0, PIECE.UNKNOWN), ("<s>", 0, PIECE.CONTROL), ("</s>", 0, PIECE.CONTROL)]
    pieces += [(f"<0x{byte:02X}>", 0, PIECE.BYTE) for byte in range(256)]
    merged = words(SPACE + LETTERS, size - len(pieces) - len(SPACE + LETTERS))
    pieces += [(text, -rank, PIECE.NORMAL) for rank, text in enumerate([*merged, SPACE, *LETTERS])]
    ids = numbered(text for text, _, _ in pieces)
    splits = [(word[:cut], word[cut:]) for word in merged for cut in range(1, len(word))]
    merges = [(left, right) for left, right in splits if left in ids and right in ids]
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    prefix = [normalizers.Prepend(SPACE)] if add_prefix else []
    tokenizer.normalizer = normalizers.Sequence([*prefix, normalizers.Replace(" ", SPACE)])
    tokenizer.decoder = decoders.Sequence([decoders.Replace(SPACE, " "), decoders.ByteFallback()])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    roles = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    save(folder, tokenizer, add_prefix_space=add_prefix, chat_template=CHAT_TEMPLATE, **roles)
    write_model_file(Path(folder) / "tokenizer.model", pieces, protobuf.TrainerSpec.BPE, 0, 1, 2)
    return tokenizer


def write_wordpiece(folder, size):
    """WordPiece as uncased BERT has it. [PAD], [UNK], [CLS], [SEP], [MASK] are 0 to 4; >= 57."""
    roles = {f"{role}_token": f"[{role.upper()}]" for role in ("pad", "unk", "cls", "sep", "mask")}
    base = [*roles.values(), *string.ascii_lowercase, *("##" + c for c in string.ascii_lowercase)]
    tokens = base + words([*LETTERS, "##e", "##t"], size - len(base))
    tokenizer = Tokenizer(models.WordPiece(numbered(tokens), unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(list(roles.values()))
    return save(folder, tokenizer, **roles)


def write_unigram(folder, size, roberta=False):
    """Unigram as T5 has it (<pad>, </s>, <unk>; spiece.model too). `size` >= 32.

    With `roberta`, as XLM-R has it: <s>, <pad>, </s>, <unk>.
    """
    specials = ["<s>"] * roberta + ["<pad>", "</s>", "<unk>"]
    ids = numbered(specials)
    texts = [SPACE, *string.ascii_lowercase]
    texts += words(SPACE + LETTERS, size - len(specials) - len(texts))
    pieces = [(text, 0.0, PIECE.UNKNOWN if text == "<unk>" else PIECE.CONTROL) for text in specials]
    pieces += [(text, -3 - rank**0.5 / 16, PIECE.NORMAL) for rank, text in enumerate(texts)]
    tokenizer = Tokenizer(models.Unigram([piece[:2] for piece in pieces], ids["<unk>"]))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>" if roberta else "$A </s>", special_tokens=list(ids.items())
    )
    tokenizer.add_special_tokens(specials)
    save(folder, tokenizer, pad_token="<pad>", eos_token="</s>", unk_token="<unk>")
    if not roberta:
        unigram = protobuf.TrainerSpec.UNIGRAM
        write_model_file(Path(folder) / "spiece.model", pieces, unigram, 2, -1, 1)
    return tokenizer
