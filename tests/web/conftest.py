import pytest

from support.browser import Tab, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_tab(browser):
    tabs = []

    def new_tab(**options):
        tabs.append(Tab(browser.new_context(**{"viewport": {"width": 1280, "height": 760}, **options})))
        return tabs[-1]

    yield new_tab
    for tab in tabs:
        tab.page.context.close()
    assert [error for tab in tabs for error in tab.errors] == []
