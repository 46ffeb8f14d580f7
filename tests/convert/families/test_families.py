"""Each family's tiny models, against transformers and against llama.cpp's converter."""

import pytest

from tests.convert.families.cases import all_cases
from tests.support import llama_conversion, tiny_models
from tests.support.programs import probe


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_family(case, tmp_path):
    assert case.output or case.converter, "a case needs at least one oracle"
    folder, ours, theirs = tmp_path / "model", tmp_path / "ours.gguf", tmp_path / "theirs.gguf"
    model = tiny_models.save_model(case, folder)
    tiny_models.convert(folder, ours, *case.flags)
    assert probe("tools/family_check", ours).stdout == ""
    if case.output:
        expected = tiny_models.transformers_output(
            model, output=case.output, reference=case.reference
        )
        actual = tiny_models.llama_output(ours, output=case.output)
        assert tiny_models.relative_error(actual, expected) < case.tolerance
    if case.converter:
        llama_conversion.convert_without_vocabulary(folder, theirs, *case.flags)
        assert llama_conversion.differences(ours, theirs, case.differs) == {}
        assert probe("tools/family_check", theirs).stdout == ""
