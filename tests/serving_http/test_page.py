"""The front page in a real browser."""

import pytest
from playwright.sync_api import expect
from servers import PATIENCE, running

import fastrec as fr

HOSTILE = "<script>document.title='ran'</script>"
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture
def page(browser, server):
    page, faults, addresses = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(server.url)
    yield page
    assert faults == []
    assert all(each.startswith(server.url) for each in addresses)
    assert not any("person" in each or "sesame" in each for each in addresses)


def sign_in(page, token):
    page.locator("#token").fill(token)
    page.get_by_role("button", name="Continue").click()


def add(page, words):
    page.get_by_label("Find products").fill(words)
    expect(page.locator("#found > li")).to_have_count(1)
    page.locator("#found").get_by_role("button", name="Add").click()


def test_a_merchandiser_builds_a_cart_and_sees_reasons(page, ranker):
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    sign_in(page, "open-sesame")
    add(page, "rump")
    offered = page.locator("#offers .name")
    expect(offered).to_have_text(ranker.recommend(["i02"]).names)
    expect(page.locator("#offers .reasons").first).to_contain_text("goes with 'Rump steak'")

    page.locator("#customer").fill("nobody")
    expect(page.locator("#customer-note")).to_contain_text("does not know")
    page.get_by_role("button", name="Show example customers").click()
    page.locator("#examples button").first.click()
    customer = page.locator("#customer").input_value()
    expect(offered).to_have_text(ranker.recommend(["i02"], customer).names)

    page.locator("#variety").select_option("category")
    varied = ranker.recommend(["i02"], customer, max_per={"category": 2})
    expect(offered).to_have_text(varied.names)
    page.locator("#variety").select_option("")
    page.locator("#stock").select_option("web")
    in_stock = [f"i{n:02}" for n in range(12)]
    expect(offered).to_have_text(ranker.recommend(["i02"], customer, candidates=in_stock).names)
    page.locator("#cart").get_by_role("button", name="Related").click()
    partners = ranker.bought_with("i02", 8, candidates=in_stock).names
    expect(page.locator("#bought-with .name")).to_have_text(partners)


def test_a_product_named_script_stays_text(page):
    sign_in(page, "open-sesame")
    add(page, "script")
    expect(page.locator("#cart .name")).to_have_text(HOSTILE)
    expect(page.locator("#offers .reasons").first).to_contain_text("<script>")
    page.locator("#cart").get_by_role("button", name="Related").click()
    expect(page.locator("#product-name")).to_have_text(HOSTILE)
    assert page.locator("script").count() == 1
    assert page.locator("b").count() == 0
    assert page.title() == "fastrec: try a cart"


def test_the_policy_allows_nothing_from_elsewhere(server):
    policy = server.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_long_ids_without_names_customers_or_a_token(browser, tmp_path):
    first, second = 2**60 + 1, 2**60 + 3
    fr.BoughtTogether().fit(fr.read([[first, second], [first, 5]])).save(tmp_path / "shop.fastrec")
    with running(tmp_path, "shop.fastrec") as server:
        page = browser.new_page()
        page.goto(server.url)
        add(page, str(second))
        expect(page.locator("#cart .name")).to_have_text(str(second))
        expect(page.locator("#offers .name")).to_have_text([str(first), "5"])
        expect(page.locator("#who")).to_be_hidden()
