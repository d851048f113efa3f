"""The page's main jobs, in headless Chromium."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from browsers import Browser
from scenes import photo_path
from selenium.webdriver import ActionChains, Keys
from servers import wait_until
from serving import TOKEN, Service, Stage

MARKUP = '<img src=x onerror=alert(1)>"{{7*7}}'


@pytest.fixture(scope="module")
def browser():
    with Browser() as browser:
        yield browser


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


@pytest.fixture
def service(here, gallery, stage, browser):
    with Service(here, f"door={stage.url}", gallery=gallery) as service:
        browser.get(f"{service.url}/?token={TOKEN}")
        yield service
        browser.get("about:blank")
        messages = [entry["message"] for entry in browser.get_log("browser")]
        assert not [each for each in messages if "Uncaught" in each or "Content Security" in each]


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def test_a_stranger_in_view_is_named_from_the_keyboard_and_that_is_undone(service, stage, browser):
    browser.wait_for("Nobody is in view")
    wait_until(lambda: browser.execute_script("return document.images[1].naturalWidth"))
    stage.show(("s10", 100))
    browser.wait_for("Stranger", "#here")
    press(browser, *[Keys.TAB] * 7, Keys.ENTER, MARKUP, Keys.ENTER)
    browser.wait_for(MARKUP, "#here")
    browser.wait_for(f"Named this visit {MARKUP}", "#toast")
    assert MARKUP in service.people()
    press(browser, Keys.ENTER)
    browser.wait_for("Stranger", "#here")
    assert MARKUP not in service.people()
    loaded = browser.execute_script("return performance.getEntriesByType('resource')")
    assert all(each["name"].removeprefix("blob:").startswith(service.url) for each in loaded)


def test_a_group_is_named_in_review_and_the_timeline_follows(service, stage, browser):
    browser.be(390, 800)
    browser.act("nav a[href='/review']")
    browser.wait_for("Nothing to review")
    stage.show(("s10", 60), ("s1", 300))
    browser.wait_for("In view now")
    stage.show()
    browser.wait_for("1 visit, last Today")
    browser.act("[id^=group-] [name=name][list]", "Ada\n")
    browser.wait_for("Your latest changes")
    browser.act("nav a[href='/visits']")
    browser.wait_for("Ada", "#timeline")
    browser.act("select[name=person]", "s1")
    browser.act(".filters button")
    wait_until(lambda: "Ada" not in browser.text("#timeline"))
    assert "s1" in browser.text("#timeline")
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    browser.be(1280, 800)


def test_people_are_added_searched_renamed_merged_and_forgotten(service, browser):
    def confirm(selector):
        browser.act(selector)
        browser.switch_to.alert.accept()

    browser.act("nav a[href='/people']")
    browser.act("#add [name=name]", "Ada")
    browser.act("#add [name=photos]", "\n".join(str(photo_path("s10", n)) for n in range(3)))
    browser.act("#add button")
    browser.wait_for("Added 3 faces of Ada", "#toast")
    browser.act("#search [name=photo]", str(photo_path("s10", 1)))
    browser.act("#search button")
    browser.wait_for("That is Ada", "#found")
    browser.act("#everyone a")
    confirm(".faces button")
    browser.wait_for("Known from 2 faces")
    browser.act("#rename input", "s1\n")
    browser.wait_for("s1 is already enrolled", "#toast")
    browser.act("#rename input", "b\n")
    browser.wait_for("s1b", "h1")
    browser.act("#merge select", "s3")
    confirm("#merge button")
    browser.wait_for("Merged s1b into s3", "#toast")
    browser.act("#everyone a")
    confirm("#forget button")
    browser.wait_for("Forgot s1", "#toast")
    assert list(service.people()) == ["s3"]


def test_the_token_is_asked_for(service, browser):
    browser.delete_all_cookies()
    browser.get(f"{service.url}/people")
    browser.act("[name=token]", "wrong\n")
    browser.wait_for("That is not the token")
    browser.act("[name=token]", f"{TOKEN}\n")
    browser.wait_for("Add someone")
    assert browser.current_url == f"{service.url}/people"


def test_another_site_can_neither_read_nor_change(service, browser, here):
    person = service.people()["s1"]
    attempts = """const [url, person, face, done] = arguments;
        const outcome = (request) => request.then(() => "read", () => "refused");
        const picture = new Image();
        picture.src = `${url}/api/people/${person}/faces/${face}.jpg`;
        const body = new URLSearchParams({userid: "s1"});
        const blindly = {method: "POST", mode: "no-cors", credentials: "include", body};
        Promise.all([
            picture.decode(),
            fetch(`${url}/api/people`, {credentials: "include"}),
            fetch(`${url}/api/people/${person}`, {method: "DELETE", credentials: "include"}),
            fetch(`${url}/v1/vision/face/delete`, blindly),
        ].map(outcome)).then(done);"""
    (here / "other").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="other")) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{site.server_port}/")
        outcomes = browser.execute_async_script(
            attempts, service.url, person["id"], person["faces"][0]
        )
    assert outcomes == ["refused"] * 4 and "s1" in service.people()
