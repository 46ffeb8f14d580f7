# For a repository that holds Ingot's source, such as a fork. Copy it to .github/workflows/.
name: Quantize
on:
  workflow_dispatch:
    inputs:
      model:
        description: A Hugging Face repo
        default: HuggingFaceTB/SmolLM2-135M-Instruct
      types:
        description: Types, with commas between
        default: Q4_K_M,Q8_0

jobs:
  quantize:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: scripts/setup.sh && make -j"$(nproc)" NATIVE=1
      - name: Convert, quantize and validate
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          MODEL: ${{ inputs.model }}
          TYPES: ${{ inputs.types }}
        run: scripts/pipeline.sh "hf://$MODEL" "$RUNNER_TEMP/quants" "$TYPES"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: quants
          path: ${{ runner.temp }}/quants
