"""What the functions return. Each `report` is all that the program's --json prints."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Report = dict[str, Any]


@dataclass(frozen=True)
class Progress:
    task: str  # such as "Q4_K_M" or "Checking"
    done: int  # mostly source bytes
    total: int


@dataclass(frozen=True)
class Output:
    """A model or projector in one type."""

    type: str
    files: tuple[Path, ...]  # more than one if it is split
    size: int
    bits_per_weight: float


@dataclass(frozen=True)
class Conversion:
    """Of `convert` or `quantize`. It can stand for the path of its first file."""

    outputs: tuple[Output, ...]
    report: Report = field(repr=False)

    @property
    def path(self) -> Path:
        return self.outputs[0].files[0]

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Finding:
    severity: str
    code: str
    subject: str | None  # a tensor or key
    message: str


@dataclass(frozen=True)
class Validation:
    passed: bool
    findings: tuple[Finding, ...]
    error: float | None  # the weights' relative error, given `against`
    divergence: float | None  # the mean KL divergence, given `kld`
    report: Report = field(repr=False)


@dataclass(frozen=True)
class Edition:
    """A published model in one type."""

    type: str
    path: Path  # the first, if it is split
    size: int
    divergence: float | None
    recommended: bool


@dataclass(frozen=True)
class Publication:
    folder: Path
    models: tuple[Edition, ...]
    files: tuple[Path, ...]
    report: Report = field(repr=False)


def conversion_of(report: Report) -> Conversion:
    outputs = tuple(
        Output(
            output["type"],
            tuple(Path(file["path"]).absolute() for file in output["files"]),
            output["bytes"],
            output["bits_per_weight"],
        )
        for output in report["outputs"]
    )
    return Conversion(outputs, report)


def validation_of(report: Report) -> Validation:
    (file,) = report["files"]
    findings = tuple(
        Finding(finding["severity"], finding["code"], finding["subject"], finding["message"])
        for finding in file["findings"]
    )
    divergence = file["behaviour"]["mean_kld"]["value"] if "behaviour" in file else None
    return Validation(report["passed"], findings, file.get("error"), divergence, report)


def publication_of(report: Report, folder: Path) -> Publication:
    models = tuple(
        Edition(
            model["type"],
            folder / model["file"],
            model["bytes"],
            model["divergence"],
            model["recommended"],
        )
        for model in report["models"]
    )
    return Publication(folder, models, tuple(folder / name for name in report["files"]), report)
