"""Lets the library read a transformers or PEFT model that is in memory.

The model saves itself beside the output, since /tmp may be small or be memory. An unfinished run
resumes only from the very files that it began with. So the copy stays after an interruption, and
the next call keeps it if the model still saves as the same bytes.
"""

import contextlib
import copy
import fcntl
import filecmp
import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from ingot._arguments import Name, Option
from ingot._errors import SystemFailure, UsageError

# PEFT keeps a layer's own weights under the first of these names, and adds the second.
WRAPPERS = re.compile(r"\.(base_layer|original_module|token_adapter)(?=\.)")
ADDITIONS = re.compile(r"(^|\.)(lora_\w+|modules_to_save|trainable_tokens_\w+)\.")
# The folder of an adapter, whose name ends up in the default name of a file.
ADAPTER = "tuned"


class Pretrained(Protocol):
    """A model, tokenizer or processor of transformers, or a model of PEFT."""

    def save_pretrained(self, save_directory: Any, /) -> Any: ...


def name_of(model: Any) -> str:
    return re.sub(r"[^\w.-]", "-", Path(model.name_or_path).name).lstrip(".") or "model"


def has_adapter(model: Any) -> bool:
    # A model that was merged and unloaded may still have its config.
    return hasattr(model, "peft_config") and any(map(ADDITIONS.search, model.state_dict()))


def active_adapter(model: Any) -> str:
    """The one adapter that the model applies."""
    import peft

    status = peft.get_model_status(model)
    if status.merged_adapters:
        raise UsageError(
            "the adapter is merged into the weights already, and would be applied twice; pass "
            "model.merge_and_unload(), or call model.unmerge_adapter() first"
        )
    if status.enabled is not True or len(status.active_adapters) != 1:
        raise UsageError(
            "the model must have one adapter turned on; choose it with model.set_adapter(), or "
            "pass model.merge_and_unload()"
        )
    return str(status.active_adapters[0])


def save_adapter(model: Any, folder: Path, names_its_base: bool) -> None:
    name = active_adapter(model)
    if hasattr(model, "get_base_model"):
        saved = folder.with_name("saved")
        model.save_pretrained(saved, selected_adapters=[name])
        (saved if name == "default" else saved / name).rename(folder)
        shutil.rmtree(saved, ignore_errors=True)
    else:  # transformers' own add_adapter or load_adapter
        model.save_pretrained(folder)
    path = folder / "adapter_config.json"
    settings = json.loads(path.read_text())
    # PEFT writes sets, whose order differs from one process to the next.
    for key in ("target_modules", "exclude_modules"):
        if isinstance(settings.get(key), list):
            settings[key].sort()
    if not names_its_base:
        settings["base_model_name_or_path"] = None
    path.write_text(json.dumps(settings, sort_keys=True))


def save_base(model: Any, folder: Path) -> None:
    """The weights under an adapter, which may differ from those of the base that it names."""
    base = copy.copy(model.get_base_model() if hasattr(model, "get_base_model") else model)
    base._hf_peft_config_loaded = False
    weights = {
        WRAPPERS.sub("", name): tensor
        for name, tensor in base.state_dict().items()
        if not ADDITIONS.search(name)
    }
    # A quantized model would ignore save_pretrained's own state_dict argument.
    base.state_dict = lambda: weights
    base.save_pretrained(folder)


def save(
    model: Any, tokenizer: Pretrained | Name | None, options: dict[str, Option], folder: Path
) -> dict[str, str]:
    """Returns the folders in `folder` that are the "source" and any "base"."""
    # A folder's name becomes the model's.
    places = {"source": f"model/{name_of(model)}"}
    if has_adapter(model):
        has_base = bool(options.get("base") or options.get("base_model_id"))
        places = {"source": ADAPTER} | ({} if has_base else {"base": places["source"]})
        save_adapter(model, folder / ADAPTER, has_base)
        if not has_base:
            save_base(model, folder / places["base"])
    else:
        model.save_pretrained(folder / places["source"])
    if tokenizer is not None and not isinstance(tokenizer, str | os.PathLike):
        tokenizer.save_pretrained(folder / places.get("base", places["source"]))
    return places


def have_same_files(first: Path, second: Path) -> bool:
    names, others = (
        sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
        for folder in (first, second)
    )
    return names == others and filecmp.cmpfiles(first, second, names, shallow=False)[0] == names


def place_beside(output: str) -> Path:
    """A hidden folder that is this output's own."""
    path = Path(output)
    if path.is_dir() or output.endswith("/"):
        return path / ".ingot-source"
    # A name with {ftype} in it stands for several.
    parent = next(folder for folder in path.parents if "{" not in str(folder))
    return parent / f".{str(path.relative_to(parent)).replace('/', '-')}.ingot-source"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemFailure(f"{folder}: another run is making the same output") from None
        yield


def origin_of_tokenizer(model: Any) -> str:
    if os.path.isdir(model.name_or_path):
        return str(model.name_or_path)
    if commit := getattr(model.config, "_commit_hash", None):
        return f"hf://{model.name_or_path}@{commit}"
    raise UsageError("this model came from no Hub repo, and no folder here; pass tokenizer=")


@contextlib.contextmanager
def saved(
    model: Any, tokenizer: Pretrained | Name | None, options: dict[str, Option], output: str
) -> Iterator[tuple[Path, dict[str, Option]]]:
    """Yields the source to give the library, and the options that go with it."""
    if not hasattr(model, "save_pretrained"):
        raise TypeError(
            f"expected a path, a Hub name, or a model of transformers or PEFT, not "
            f"{type(model).__name__}"
        )
    if tokenizer is None:
        tokenizer = origin_of_tokenizer(model)
    if isinstance(tokenizer, str | os.PathLike):
        options = options | {"tokenizer": tokenizer}
    folder = place_beside(output)
    new, kept = folder / "new", folder / "kept"
    with locked(folder):
        can_resume = False
        try:
            shutil.rmtree(new, ignore_errors=True)
            places = save(model, tokenizer, options, new)
            if not have_same_files(new, kept):
                shutil.rmtree(kept, ignore_errors=True)
                new.rename(kept)
            shutil.rmtree(new, ignore_errors=True)
            if "base" in places:
                options = options | {"base": kept / places["base"]}
            if places["source"] == ADAPTER:
                options = {"merge": True} | options
            yield kept / places["source"], options
        except (KeyboardInterrupt, SystemFailure):
            can_resume = kept.exists()
            raise
        finally:
            shutil.rmtree(new if can_resume else folder, ignore_errors=True)
