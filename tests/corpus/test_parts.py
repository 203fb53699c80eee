import shutil
import subprocess
import sys

import pytest

from sumsift.core.errors import InputError
from sumsift.corpus.discovery.parts import list_parts, with_checked_splits


def names_in(path):
    return [part.name for part in list_parts(str(path))]


def test_a_file_is_named_without_its_folder_or_extensions(save):
    path = save("corpora/cnn.v2.JSONL.gz", "")
    (part,) = list_parts(str(path))
    assert (part.name, part.format, part.files()) == ("cnn.v2", "jsonl", [path])


def test_a_folder_is_listed_in_order_without_what_is_not_data(save, tmp_path):
    data = ["z.csv", "2024/a.parquet", "news/1.story", "news/2.story", "metadata.csv"]
    other = ["README.md", "LICENSE", "news/README.txt", ".git/x.csv", "state.json", "_SUCCESS"]
    for name in data + other:
        save(f"pool/{name}", "")
    assert names_in(tmp_path / "pool") == ["pool/2024/a", "pool/metadata", "pool/news", "pool/z"]
    assert [file.name for file in list_parts(str(tmp_path / "pool"))[2].files()] == [
        "1.story",
        "2.story",
    ]


def test_links_are_followed_but_not_in_circles(save, tmp_path):
    save("pool/a.csv", "")
    (tmp_path / "pool/more").symlink_to(save("elsewhere/b.csv", "").parent)
    (tmp_path / "pool/again").symlink_to(tmp_path / "pool")
    assert names_in(tmp_path / "pool") == ["pool/a", "pool/more/b"]


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("train-00000-of-00002.parquet", "train"),
        ("Notes-ValidationSet.csv", "validation"),
        ("dev/a.jsonl", "validation"),
        ("train/TEST1.csv", "test"),
        ("test/a.story", "test"),
        ("latest_training_and_test.csv", None),
        ("contest/trains.csv", None),
    ],
)
def test_splits_come_from_names_below_the_given_folder(save, tmp_path, name, split):
    save(f"test/{name}", "")
    assert list_parts(str(tmp_path / "test"))[0].split == split


def test_identity_survives_a_move_but_not_a_renamed_story(save, tmp_path):
    save("here/news/a.story", "Text")
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    here, there = (list_parts(str(tmp_path / place / "news"))[0] for place in ("here", "there"))
    assert here.identity() == there.identity()
    there.files()[0].rename(tmp_path / "there/news/b.story")
    assert here.identity() != there.identity()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "does not exist"),
        (["README.md"], "holds no data files"),
        (["a.csv", "b.sav"], "b.sav is not in a format"),
        (["a.csv", "a.jsonl"], "would both be called 'pool/a'"),
    ],
)
def test_refusals(save, tmp_path, files, message):
    for name in files:
        save(f"pool/{name}", "")
    with pytest.raises(InputError, match=message):
        list_parts(str(tmp_path / "pool"))


def test_listing_imports_nothing_heavy():
    code = "import sys, sumsift.corpus.discovery.parts; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "pyarrow", "huggingface_hub", "chardet"} & set(modules)


@pytest.mark.parametrize(
    ("splits", "warning"),
    [
        ({"blood_test_notes": None}, ""),
        ({"blood_test_notes": None, "train": "train"}, "is not taken for the test split"),
        ({"ca_test": "ca_test", "test": "test", "train": "train"}, "is kept apart"),
        (
            {"ca_test_data": "ca_test_data", "us_test_data": "test", "us_train_data": "train"},
            "apart",
        ),
        ({"blood_test": "test", "notes": None}, "is taken for the test split"),
        ({"a_test_b": "test", "a_train_b": "train"}, ""),
        ({"notes": None, "notes_test": "test"}, ""),
        ({"final_test": "test", "train": "train", "train_extra": "train"}, ""),
        ({"test-00000-of-00002": "test", "test-00001-of-00002": "test"}, ""),
        ({"test/blood_notes": "test", "train/a": "train"}, ""),
    ],
)
def test_a_name_is_judged_beside_the_others(save, tmp_path, caplog, splits, warning):
    for name in splits:
        save(f"c/{name}.csv", "")
    parts = with_checked_splits(list_parts(str(tmp_path / "c")))
    assert {part.name.removeprefix("c/"): part.split for part in parts} == splits
    assert warning in caplog.text
    assert bool(warning) == bool(caplog.text)
