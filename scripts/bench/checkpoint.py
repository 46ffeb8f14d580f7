"""From SmolLM2-1.7B's checkpoint to Q4_K_M: one command of ours, beside llama.cpp's three."""

from scripts.bench import models, texts
from scripts.bench.harness import Bench, Command
from tests.support import real_models
from tests.support.programs import BIN, LLAMA_CPP_SOURCE, ORACLES, PEER

RUNS = 3
IMPORTANCE_TOKENS = ("-c", 512, "--chunks", 4)


def run(bench: Bench) -> None:
    folder = real_models.checkpoint(real_models.SMOLLM_LARGE)
    text, source, importance, output = (
        bench.work / name for name in ("text.txt", "bf16.gguf", "imatrix.gguf", "out.gguf")
    )
    text.write_text(texts.text("calibration"))
    models.warm(folder / "model.safetensors")
    convert: Command = [BIN / "convert", folder, "--device", "cpu", "--threads", bench.threads]
    ours = bench.time([*convert, "--outtype", "q4_k_m", "--outfile", output], [output], RUNS)

    # Only the last step waits for the disk.
    converter: Command = [
        ORACLES / "bin/python",
        LLAMA_CPP_SOURCE / "convert_hf_to_gguf.py",
        folder,
    ]
    imatrix: Command = [PEER / "llama-imatrix", "-m", source, "-f", text, "-t", bench.threads]
    quantize: Command = [PEER / "llama-quantize", "--imatrix", importance, source, output]
    threads = {"OMP_NUM_THREADS": str(bench.threads)}
    steps = [
        bench.time([*converter, "--outtype", "bf16", "--outfile", source], env=threads),
        bench.time([*imatrix, *IMPORTANCE_TOKENS, "--no-ppl", "-o", importance]),
        bench.time([*quantize, "Q4_K_M", bench.threads], [output]),
    ]
    seconds = [step.seconds for step in steps]
    detail = f"{ours.seconds:.2f} s against {' + '.join(f'{step:.0f}' for step in seconds)} s; "
    detail += f"{ours.cpu_seconds:.1f} CPU s against {sum(step.cpu_seconds for step in steps):.0f}"
    bench.report("1.7B to Q4_K_M: times sooner", sum(seconds) / ours.seconds, detail, at_least=40)
