import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import pytest

import gpuforest
from gpuforest.distributed import cluster, connect, map_jobs, version
from tests.support.clusters import local_cluster


@pytest.fixture
def impatient(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_SCHEDULER_SECONDS", 0.5)
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0.3)


@contextmanager
def one_worker_with(client, package):
    """One worker finds `package` when it imports gpuforest."""

    def swap(dask_worker):
        dask_worker.real_package = sys.modules["gpuforest"]
        sys.modules["gpuforest"] = package and ModuleType(package)

    workers = list(client.nthreads())[:1]
    client.run(version.on_same_version())
    client.run(swap, workers=workers)
    try:
        yield
    finally:
        client.run(lambda dask_worker: sys.modules.update(gpuforest=dask_worker.real_package), workers=workers)


def test_a_connection_works_and_leaves_the_cluster_running(client):
    with connect(f" {client.scheduler.address.removeprefix('tcp://')}\n") as own:
        assert list(map_jobs(lambda shared, job, threads: shared + job, 1, [2], own)) == [(0, 3)]
    assert len(client.nthreads()) == 2
    with pytest.raises(ConnectionError, match="closed"):
        next(map_jobs(pow, 1, [2], own))


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:70000", ":0", "ftp://127.0.0.1:0"])
def test_a_malformed_address_is_named(address, impatient):
    with pytest.raises(ValueError, match="looks like tcp://HOST:8786"), connect(address):
        pass


def test_a_closed_port_is_reported(impatient):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"No Dask scheduler answers at {address}"), connect(address):
            pass


def test_another_port_of_the_cluster_is_reported(client, impatient, monkeypatch):
    silent = f"127.0.0.1:{client.cluster.scheduler.http_server.port}"
    with pytest.raises(ConnectionError, match="nothing came"), connect(silent):
        pass
    monkeypatch.setattr(cluster, "_SCHEDULER_SECONDS", 60)
    with pytest.raises(ConnectionError, match="a worker's address"), connect(next(iter(client.nthreads()))):
        pass


def test_a_cluster_without_workers_is_reported(impatient):
    with local_cluster(n_workers=0) as client, pytest.raises(TimeoutError, match="has no workers"):
        next(map_jobs(pow, 1, [2], client))


@pytest.mark.parametrize(("package", "fault"), [(None, "cannot import gpuforest"), ("gpuforest", "another version")])
def test_a_worker_with_no_gpuforest_or_an_old_one_is_reported(client, package, fault):
    with one_worker_with(client, package), pytest.raises(ValueError, match=fault), connect(client.scheduler.address):
        pass


def test_a_version_is_its_source_wherever_it_lies(tmp_path):
    copy = tmp_path / "gpuforest"
    shutil.copytree(Path(gpuforest.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    edited = copy / "measures.py"
    edited.write_bytes(edited.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    with pytest.raises(ValueError, match="changed since it was imported"):
        version.source_digest(copy)
    os.utime(edited, (0, 0))
    assert version.source_digest(copy) == version.source_digest()
    edited.write_bytes(edited.read_bytes() + b"pass")
    os.utime(edited, (0, 0))
    assert version.source_digest.__wrapped__(copy) != version.source_digest()


def test_importing_the_package_hashes_nothing():
    script = "import gpuforest; assert not gpuforest.distributed.version.source_digest.cache_info().misses"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_lost_scheduler_is_reported():
    with local_cluster(n_workers=1, threads_per_worker=1) as client:
        results = map_jobs(lambda _, job, threads: time.sleep(job), None, [0, *[0.5] * 100], client)
        next(results)
        client.cluster.sync(client.cluster.scheduler.close)
        with pytest.raises(ConnectionError, match="scheduler was lost"):
            list(results)


def test_the_package_needs_dask_only_for_a_cluster():
    script = (
        "import sys; sys.modules.update(dask=None, distributed=None); import gpuforest;"
        "gpuforest.distributed.fit(gpuforest.RandomForestRegressor(), [[0]], [0], client=None)"
    )
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert errors.endswith("ImportError: A cluster needs Dask: in gpuforest's folder, run `pip install '.[dask]'`.\n")
