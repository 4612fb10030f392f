import pytest

from gpuforest.engine.atomic import atomic_write


def write(path, content):
    with atomic_write(path) as file:
        file.write(content)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("before", [{}, {"model": b"old"}])
def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path, error, before):
    for name, content in before.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(error), atomic_write(tmp_path / "model") as file:
        file.write(b"new")
        file.flush()
        raise error
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_write_replaces_the_content_and_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "model", tmp_path / "link"
    write(target, b"old")
    target.chmod(0o600)
    link.symlink_to(target)
    write(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)
    assert sorted(tmp_path.iterdir()) == [link, target]


@pytest.mark.parametrize(("name", "reason"), [("absent/model", "does not exist"), (".", "not a regular file")])
def test_a_path_that_cannot_take_a_file_is_refused_with_the_reason(tmp_path, name, reason):
    with pytest.raises(OSError, match=reason):
        write(tmp_path / name, b"new")
