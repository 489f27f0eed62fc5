import pytest

import napari_ibd as ibd


@pytest.fixture
def bring(tmp_path, study, biopsy_file):
    """Import a file, or this text, into a study of one slide."""
    study.add(biopsy_file)

    def bring(content, name="drawn.xml", **options):
        if isinstance(content, str):
            (tmp_path / name).write_text(content, "utf-8")
        return ibd.import_file(
            tmp_path / name if isinstance(content, str) else content, study, **options
        )

    return bring
