# A tag such as v0.2.0 builds the wheel, the Debian package and the tarball, tries the first two in
# a bare Debian, and attaches all three to a draft release.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    # The wheel runs wherever the C library is as new as this one's.
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git python3-venv
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag
        if: github.ref_type == 'tag'
        run: grep -F "INGOT_VERSION \"${GITHUB_REF_NAME#v}\"" core/version.h
      - name: Install the tools
        run: |
          git config --global --add safe.directory "$PWD"
          scripts/setup.sh
          python3 -m venv /opt/tools
          /opt/tools/bin/pip install hatchling auditwheel patchelf "nvidia-cuda-nvcc==13.*"
      - name: Build
        run: |
          make -j"$(nproc)" wheel deb dist WHEEL_PYTHON=/opt/tools/bin/python VULKAN=1 CUDA=1 \
              NVCC="$(find /opt/tools -type f -name nvcc)"
          mkdir release
          cp build/wheels/*.whl build/*.deb build/*.tar.gz release
          cd release && sha256sum -- ingot* >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  try:
    needs: build
    runs-on: ubuntu-latest
    container: debian:12
    env:
      MODEL: HuggingFaceTB/SmolLM2-135M-Instruct
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: The wheel, with only Python
        run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends python3-venv
          python3 -m venv /opt/wheel
          /opt/wheel/bin/pip install ./*.whl
          /opt/wheel/bin/python -c "import ingot; ingot.convert('$MODEL', 'q4_k_m', 'wheel.gguf')"
      - name: The package writes the same file
        run: |
          apt-get install -y -qq ./*.deb
          ingot-convert "hf://$MODEL" --outtype q4_k_m --validate -o deb.gguf
          cmp wheel.gguf deb.gguf

  release:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
