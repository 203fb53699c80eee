import shutil

import pytest
from small_experiment import build_all, write_corpora, write_experiment


@pytest.fixture(scope="package")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write_corpora(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUMSIFT_HOME", str(folder / "home"))
        build_all(write_experiment(folder))
    return folder


@pytest.fixture
def built(template, tmp_path):
    """A folder with the small experiment, its corpora, and a home in which all is built."""
    return shutil.copytree(template, tmp_path, dirs_exist_ok=True)
