from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gpuforest.engine.devices import why_no_gpu
from tests.support.emulator import emulated_gpu

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real screens, which may not be redistributed and so lies outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return folder


_REAL_GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (obstacle := why_no_gpu()):
        pytest.skip(f"no GPU: {obstacle}")


@pytest.fixture
def emulator():
    with emulated_gpu() as running:
        yield running


def _device_name(request):
    if request.param == "emulator":
        request.getfixturevalue("emulator")
    return "cpu" if request.param == "cpu" else "cuda"


@pytest.fixture(params=["emulator", _REAL_GPU])
def cuda(request):
    """Makes device="cuda" work: on the emulator, so for tiny inputs only, and on a real GPU."""
    return _device_name(request)


@pytest.fixture(params=["cpu", "emulator", _REAL_GPU])
def device(request):
    """Each value for `device=`, for tiny inputs."""
    return _device_name(request)


@pytest.fixture(params=["cpu", _REAL_GPU])
def fast_device(request):
    """Each value for `device=`, for inputs too large to emulate."""
    return _device_name(request)
