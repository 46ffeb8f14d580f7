"""The four functions."""

import os
from pathlib import Path

from ingot import _memory, _worker
from ingot._arguments import (
    SIZE_TARGETS,
    Name,
    Option,
    Types,
    model_word,
    option_words,
    path_word,
    types_word,
)
from ingot._display import Display, ProgressChoice
from ingot._errors import InputError, UsageError, ValidationError
from ingot._memory import Pretrained
from ingot._results import (
    Conversion,
    Publication,
    Report,
    Validation,
    conversion_of,
    publication_of,
    validation_of,
)

MOST_THREADS = 1024


def call(
    function: str,
    source: Name,
    output: str | None,
    types: Types | None,
    options: dict[str, Option],
    progress: ProgressChoice,
) -> _worker.Outcome:
    """`options` holds the device and threads too, which have fields of their own in a request."""
    flags = dict(options)
    device, threads = flags.pop("device"), flags.pop("threads")
    if not (threads is None or (isinstance(threads, int) and 1 <= threads <= MOST_THREADS)):
        raise UsageError(f"threads must be None, or from 1 to {MOST_THREADS}")
    fields = {
        "source": model_word(source),
        "output": output,
        "type": types_word(types),
        "device": str(device),  # perhaps a torch.device
        "threads": threads,
        "options": option_words(flags),
    }
    return _worker.call(function, fields, Display(progress))


def call_on_model(
    function: str,
    model: Name | Pretrained,
    tokenizer: Name | Pretrained | None,
    output: str | None,
    types: Types | None,
    options: dict[str, Option],
    progress: ProgressChoice,
) -> Report:
    if isinstance(model, str | os.PathLike):
        if not (tokenizer is None or isinstance(tokenizer, str | os.PathLike)):
            raise UsageError("a model that is saved takes a tokenizer that is: name its folder")
        options = options | {"tokenizer": tokenizer}
        return call(function, model, output, types, options, progress).checked_report()
    output = output or "./"
    with _memory.saved(model, tokenizer, options, output) as (source, options):
        if tokenizer is None:
            Display(progress).notice(
                f"the tokenizer is that of {options['tokenizer']}; if you have changed its tokens "
                "or chat template, pass tokenizer="
            )
        return call(function, source, output, types, options, progress).checked_report()


def convert(
    model: Name | Pretrained,
    outtype: Types = "auto",
    outfile: Name | None = None,
    *,
    tokenizer: Name | Pretrained | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: ProgressChoice = True,
    **options: Option,
) -> Conversion:
    """Writes a model as GGUF, in one type or several, as `ingot-convert` does.

    `model` is a folder, a Hub name, or a transformers or PEFT model in memory. `outfile` is a file,
    in which {ftype} stands for the type, or a folder. A PEFT model in memory is merged into the
    weights that it holds, or into `base=`; `merge=False` writes a GGUF adapter.
    """
    options |= {"device": device, "threads": threads}
    return conversion_of(
        call_on_model("write", model, tokenizer, path_word(outfile), outtype, options, progress)
    )


def quantize(
    file: Name,
    outtype: Types = "auto",
    outfile: Name | None = None,
    *,
    device: str = "auto",
    threads: int | None = None,
    progress: ProgressChoice = True,
    **options: Option,
) -> Conversion:
    """Writes a GGUF file in other types, as `ingot-quantize` does.

    It needs `outtype`, `target_size=`, `target_bpw=` or `fit=`.
    """
    if outtype == "auto" and not any(map(options.get, SIZE_TARGETS)):
        raise UsageError('name a type, such as outtype="Q4_K_M", or give target_size=')
    options |= {"device": device, "threads": threads}
    outcome = call("write", file, path_word(outfile), outtype, options, progress)
    return conversion_of(outcome.checked_report())


def validate(
    file: Name,
    *,
    against: Name | None = None,
    kld: Name | None = None,
    device: str = "auto",
    threads: int | None = None,
    progress: ProgressChoice = True,
    **options: Option,
) -> Validation:
    """Checks a GGUF file, as `ingot-validate` does, and raises ValidationError if it fails.

    `against` is its source: a GGUF file, a folder or a Hub name. `kld` is a text to run both on.
    """
    options |= {"against": against, "kld": kld, "device": device, "threads": threads}
    outcome = call("validate", file, None, None, options, progress)
    if isinstance(outcome.failure, InputError) and outcome.report and outcome.report["files"]:
        result = validation_of(outcome.report)
        lines = [
            f"{finding.subject}: {finding.message}" if finding.subject else finding.message
            for finding in result.findings
            if finding.severity != "notice"
        ]
        failure = ValidationError("\n  ".join([str(outcome.failure), *map(printable, lines[:10])]))
        failure.result = result
        raise failure
    return validation_of(outcome.checked_report())


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def publish(
    model: Name | Pretrained,
    outdir: Name,
    outtype: Types | None = None,
    *,
    tokenizer: Name | Pretrained | None = None,
    upload: str | None = None,
    public: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: ProgressChoice = True,
    **options: Option,
) -> Publication:
    """Makes a folder for the Hub, as `ingot-publish` does: files, their quality, and a card.

    `model` is as for `convert`, or a GGUF file. By default the usual types are made. `upload` names
    a repo to send them to, which is private unless `public`.
    """
    options |= {"upload": upload, "public": public, "device": device, "threads": threads}
    folder = os.path.join(path_word(outdir) or "", "")
    if not folder:
        raise UsageError("name the folder to make")
    if _memory.has_adapter(model):
        options = {"model_name": f"{_memory.name_of(model)}-{_memory.ADAPTER}"} | options
    report = call_on_model("publish", model, tokenizer, folder, outtype, options, progress)
    return publication_of(report, Path(folder).absolute())
