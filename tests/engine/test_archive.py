"""A model file that is not whole gives one clear error."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from gpuforest import ModelFileError, load
from gpuforest.engine.archive import FORMAT_VERSION, read_archive, write_archive

DOCUMENT = {"name": "é", "nested": [{"values": np.arange(6.0).reshape(2, 3)}], "flags": np.array([True])}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "model.gpf", "example", DOCUMENT)
    return tmp_path / "model.gpf"


def replace_member(path, name, content):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()} | {name: content}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            if data is not None:
                archive.writestr(member, data)


def assert_refused(path, reason=""):
    with pytest.raises(ModelFileError, match=f"{path.name}.*{reason}"):
        read_archive(path)


def test_a_document_comes_back_as_it_was(path):
    np.testing.assert_equal(read_archive(path), ("example", DOCUMENT))


def test_a_file_cut_short_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert_refused(path)


@pytest.mark.parametrize("bits", [0x01, 0xFF])
def test_a_flipped_byte_anywhere_is_refused_or_harmless(path, bits):
    whole, refused = path.read_bytes(), 0
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ bits]) + whole[at + 1 :])
        try:
            np.testing.assert_equal(read_archive(path), ("example", DOCUMENT))
        except ModelFileError:
            refused += 1
    assert refused > len(whole) / 2


def test_a_newer_format_asks_for_an_upgrade(path):
    replace_member(path, "model.json", json.dumps({"format": FORMAT_VERSION + 1}))
    assert_refused(path, f"format {FORMAT_VERSION + 1}.*Upgrade")


@pytest.mark.parametrize(
    ("name", "content"),
    [("model.json", None), ("model.json", "[]"), ("model.json", '{"format": "1"}'), ("0.npy", None), ("0.npy", "")],
)
def test_a_missing_or_malformed_member_is_refused(path, name, content):
    replace_member(path, name, content)
    assert_refused(path, "damaged")


@pytest.mark.parametrize("content", [b"sample,gene\n1,2\n", pickle.dumps(DOCUMENT)], ids=["table", "pickle"])
def test_a_file_that_is_no_zip_is_refused(path, content):
    path.write_bytes(content)
    assert_refused(path, "not a gpuforest model")


def test_a_pickle_inside_is_refused_without_being_run(path, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    pickled = io.BytesIO()
    np.save(pickled, np.array([Marker()]), allow_pickle=True)
    replace_member(path, "0.npy", pickled.getvalue())
    assert_refused(path)
    assert not (tmp_path / "ran").exists()


def test_an_archive_that_holds_no_model_is_refused_by_load(path):
    with pytest.raises(ModelFileError, match=path.name):
        load(path)


@pytest.mark.parametrize("value", [np.array([None]), print])
def test_what_would_need_a_pickle_is_not_written_and_the_old_file_stays(path, value):
    before = path.read_bytes()
    with pytest.raises((TypeError, ValueError)):
        write_archive(path, "example", {"first": np.ones(3), "second": value})
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
