import pytest

from tests import kit
from tests.web import fleet, plants
from tests.web.browser import chromium


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The fleet, for tests that only read."""
    with fleet.server(fleet.built(tmp_path_factory.getbasetemp())) as server:
        yield server


@pytest.fixture
def own_site(tmp_path_factory, tmp_path):
    with fleet.server(fleet.copy(fleet.built(tmp_path_factory.getbasetemp()), tmp_path)) as server:
        yield server


@pytest.fixture(scope="session")
def plant_site(tmp_path_factory):
    with fleet.server(plants.built(tmp_path_factory.getbasetemp()), plants.NOW) as server:
        yield server


@pytest.fixture
def own_plant_site(tmp_path_factory, tmp_path):
    with fleet.server(
        fleet.copy(plants.built(tmp_path_factory.getbasetemp()), tmp_path), plants.NOW
    ) as server:
        yield server


@pytest.fixture
def first_day(install):
    """One station without a value or a forecast."""
    install.configure(fleet.SERVICE, fleet.SLOT, kit.station_toml())
    install.once("2025-12-21 12:00")
    with fleet.server(install, kit.at("2025-12-21 12:01")) as server:
        yield server
