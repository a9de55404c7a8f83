"""The served page, in a real browser."""

import re

import pytest

from tests.page.specs import COUNTER, MARKUP, MEMORY, SUM, XOR

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def opened(page, server):
    def open_page(text):
        server.spec.write_text(text)
        page.goto(server.address)
        expect(page.locator("#player")).to_be_visible()
        return page

    return open_page


def test_an_input_or_a_lesion_shows_its_effect_at_once(opened):
    page = opened(SUM)
    page.get_by_label("x.1").fill("2")
    expect(page.locator("#readings dd")).to_have_text("70")
    page.click("#n2")
    page.keyboard.press("l")
    expect(page.locator("#readings dd")).to_have_text("0")
    page.get_by_role("button", name="Restore a").click()
    expect(page.locator("#readings dd")).to_have_text("70")


def test_a_saved_edit_is_redrawn_and_a_mistake_is_located_beside_the_last_good_picture(opened, server):
    page = opened(SUM)
    page.get_by_label("x.0").fill("1")
    server.spec.write_text(SUM.replace("to: y", "to: why"))
    expect(page.locator("#error")).to_contain_text("net.yaml:7:19: edges[1].to: no node named 'why'")
    expect(page.locator(".neuron")).to_have_count(4)
    server.spec.unlink()
    expect(page.locator("#error")).to_contain_text("no such file")
    draft = server.spec.with_suffix(".tmp")
    draft.write_text(SUM.replace("10", "-7"))
    draft.replace(server.spec)
    expect(page.locator("#error")).to_be_hidden()
    expect(page.locator("#picture")).to_contain_text("−7")
    expect(page.locator("#readings dd")).to_have_text("−21")


def test_steps_go_on_from_the_last_state_with_the_inputs_as_they_are_now(opened):
    page = opened(COUNTER)
    for value, total in [("2", "2"), ("2", "4"), ("-5", "−1")]:
        page.get_by_label("x", exact=True).fill(value)
        page.click("#step")
        expect(page.locator("#readings dd")).to_have_text(total)
    expect(page.locator("#clock")).to_have_text("tick 3 of 3")
    page.click("#reset")
    expect(page.locator("#clock")).to_have_text("tick 0 of 0")


def test_a_painted_probe_is_recalled(opened):
    page = opened(MEMORY)
    page.click("#train")
    expect(page.locator("#summary")).to_contain_text("· trained")
    expect(page.locator("#readings dd").last).to_have_text("−36")
    page.get_by_role("button", name="m.0", exact=True).click()
    expect(page.locator("#readings dd").last).to_have_text("−20")
    page.get_by_role("button", name="m.0", exact=True).press("ArrowDown")
    page.keyboard.press("Space")
    expect(page.locator("#readings dd").first).to_have_text("−1")
    expect(page.locator("#readings dd").nth(3)).to_have_text("1")
    page.click("#run")
    expect(page.locator("#outcome")).to_have_text("Settled after 2 ticks.")
    stored = ["1", "1", "1", "−1", "1", "−1", "−1", "1", "−1"]
    expect(page.locator("#readings dd")).to_have_text([*stored, "−36"])


def test_the_curve_grows_until_training_is_stopped_and_what_was_learnt_is_kept(opened):
    page = opened(XOR.replace("goal: 0.001", "epochs: 100000000"))
    page.click("#train")
    expect(page.locator("#epochs")).to_contain_text("epoch")
    expect(page.locator("#epochs")).not_to_have_text(page.text_content("#epochs"))
    expect(page.locator("#epochs")).to_have_text(re.compile(r"epoch ([3-9]\d{3}|\d{5,})"))
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#progress")).to_contain_text("Stopped")
    page.select_option("#examples", "0, 1")
    expect(page.locator("#readings")).to_contain_text("y0.9")


def test_training_that_fails_says_why(opened):
    page = opened(SUM + "train: [{rule: backprop, rate: 10, data: {inputs: [[100, 1]], targets: [1]}}]")
    page.click("#train")
    expect(page.locator("#progress")).to_contain_text("rate")


def test_names_stay_text(opened):
    page = opened(MARKUP)
    expect(page.locator("#given label")).to_have_text("<i>x</i>")
    expect(page.locator("b, i, img")).to_have_count(0)
