import pytest

from gpuforest.datasets import make_screen
from gpuforest.study import fit_panel


@pytest.fixture(scope="session")
def screen():
    return make_screen(n_samples=900, n_genes=30, seed=1)


@pytest.fixture
def features(screen):
    return screen.features.iloc[:300].copy()


@pytest.fixture
def responses(screen):
    return screen.responses.iloc[:300].copy()


@pytest.fixture
def new(screen):
    return screen.features.iloc[300:].copy()


@pytest.fixture(scope="session")
def fit():
    def fit_small_panel(features, responses, **options):
        small = {"measure": "viability", "threshold": 0.5, "genes": 6, "trees": 40, "device": "cpu"}
        return fit_panel(features, responses, **small | options)

    return fit_small_panel


@pytest.fixture(scope="session")
def panel(screen, fit):
    return fit(screen.features.iloc[:300], screen.responses.iloc[:300])
