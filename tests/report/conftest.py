import pytest

from tests.report.browser import Browser


@pytest.fixture(scope="session")
def running_browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(running_browser):
    """A test also fails if a page raises an error or tries to make a request."""
    running_browser.resize(1280)
    yield running_browser
    assert running_browser.errors() == []
