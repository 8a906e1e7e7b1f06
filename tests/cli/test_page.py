"""The page that `tacho flame` writes, in Chromium and in Firefox."""
import re

import pytest

from driver import EVERY_FAULT_WITH_STACK, FAST
from page_data import sample
from page_driver import reported

HOSTILE = "</script><img onerror=alert(1) src=x>"
FOLDED = """main;parse;lex 30
main;parse;parse;lex 10
main;parse;parse;parse 5
main;parse 5
main;emit;put_[i];write_[k] 20
main;emit;lex 4
main;emit;Hot_[j] 16
main;nap;[blocked] 4
main;nap;[runnable] 3
[truncated];lost 3
"""
WHOLE = [[("all", 100)], [("main", 97), ("[truncated]", 3)],
         [("parse", 50), ("emit", 40), ("nap", 7), ("lost", 3)]]
TIMED = "".join([
    *(sample("reader", 1, n / 100, "main;load") for n in range(30)),
    *(sample("reader", 1, 1 + n / 100, "main;crunch") for n in range(20)),
    *(sample("writer", 2, 1.2 + n / 100, "main;crunch") for n in range(40)),
    *(sample("writer", 3, 2 + n / 100, "main;save") for n in range(10)),
    sample("writer", 3, 2.1, "main;grow", "page-faults")])


def test_zoom_breadcrumb_and_history(show, browser):
    page = show(FOLDED)
    assert page.graph()[:3] == WHOLE
    assert browser.evaluate("byId('timeline').hidden")
    assert page.hover("parse") == [["Total", "50.00%", "50 samples"],
                                   ["Self", "5.00%", "5 samples"],
                                   ["Total of all calls", "50.00%", "50 samples"],
                                   ["Self of all calls", "10.00%", "10 samples"]]
    browser.click(page.box("emit"))
    assert page.crumbs() == ["all", "main", "emit"]
    zoomed = page.graph()
    assert zoomed[2:4] == [[("emit", 100)], [("put", 50), ("Hot", 40), ("lex", 10)]]
    page.click("#breadcrumb button", "all")
    assert page.graph()[:3] == WHOLE
    for step, crumbs in ("back", 3), ("forward", 1), ("back", 3):
        browser.evaluate(f"history.{step}()")
        browser.wait_for(f"byId('breadcrumb').children.length === {crumbs}")
    page.reload()
    assert page.graph() == zoomed and page.text("#details h2") == "emit"

    page.load("#zoom=1.x&event=7&range=5.2&threads=-1&merged=1e3&selected=999&sort=__proto__"
              "&theme=%&inverted=maybe&constructor=1")
    assert page.graph()[:3] == WHOLE and page.text("#filters") == ""


def test_search_and_colours(show, browser):
    page = show(FOLDED)
    assert page.texts("#legend > span") == ["user", "inlined", "JIT", "kernel", "blocked",
                                            "runnable", "truncated"]
    kinds = "emit", "put", "Hot", "write", "[blocked]", "[runnable]", "[truncated]"
    light = [tuple(channel // 8 for channel in page.pixel(name)[:3]) for name in kinds]
    assert len(set(light)) == len(kinds)

    browser.press("/", *"parse|lex")
    assert page.text("#matched") == "54.00% matched: 54 samples in 2 functions"
    assert [row[4] for row in page.cells("#functions")] == ["lex", "parse"]
    assert page.pixel("emit")[3] < 100 < 200 < page.pixel("parse")[3]
    assert page.search("hot").startswith("16.00%") and page.search("HOT") == "No match"
    assert page.search("(lex").lower().startswith("not a regular expression: unterminated")
    assert page.pixel("emit")[3] > 200

    ground = "getComputedStyle(document.body).backgroundColor"
    before = browser.evaluate(ground), page.pixel("put")
    page.click("#theme")
    page.reload()
    assert browser.evaluate(ground) != before[0] and page.pixel("put") != before[1]


def test_the_table_and_the_inverted_graph_count_recursion_once(show, tacho):
    page = show(FOLDED)
    assert page.functions() == reported(tacho)
    assert page.cells("#functions")[0][:5] == ["44.00%", "44", "44.00%", "44", "lex"]
    page.click("#functions th button", "Total")
    assert [row[2:5] for row in page.cells("#functions")[:2]] == [["97.00%", "97", "main"],
                                                                  ["50.00%", "50", "parse"]]
    page.click("#functions th button", "Total")
    assert page.cells("#functions")[-1][4] == "main"

    page.click("#functions td", "parse")
    assert page.cells("#callers") == [["50.00%", "main"], ["15.00%", "parse"]]
    assert page.cells("#callees") == [["40.00%", "lex"], ["15.00%", "parse"]]
    page.click("#callees button", "lex")
    assert page.cells("#callers") == [["40.00%", "parse"], ["4.00%", "emit"]]

    page.click("#invert")
    leaves, callers = page.graph()[1:3]
    assert leaves[:4] == [("lex", 44), ("write", 20), ("Hot", 16), ("parse", 10)]
    assert callers[:2] == [("parse", 40), ("emit", 4)]
    page.click("#merge")
    assert page.graph() == [[("lex", 100)], [("parse", 91), ("emit", 9)],
                            [("main", 68), ("parse", 23), ("main", 9)], [("main", 23)]]


def test_picking_time_threads_and_events(show, tacho, browser):
    page = show(TIMED)
    assert page.graph()[1] == [("reader", 50), ("writer", 50)]
    page.click("#by-thread")
    page.drag_time(1.8, 0.6)
    assert page.graph()[2] == [("crunch", 100)]
    assert page.functions() == reported(tacho, "--event", "cpu-clock", "--time", "100.6,101.8")
    page.click_thread(1)
    page.reload()
    assert page.texts("#filters > *")[1:] == ["× writer 2", "40.0 ms, 40.00% of all"]
    page.click("#filters button")
    page.click_thread(2, "Control")
    assert page.functions() == reported(tacho, "--event", "cpu-clock", "--tid", "2,3")
    page.drag_time(0.5, 0.8)
    assert page.graph() == page.cells("#functions") == []

    browser.press("0")
    browser.evaluate("byId('event').focus()")
    browser.press("ArrowDown")
    assert page.graph()[2] == [("grow", 100)] and "1,000,000 page-faults" in page.text("#facts")


def test_the_keyboard_alone(show, browser):
    page = show(TIMED)
    browser.press("t", "ArrowDown", "ArrowDown", "ArrowRight")
    assert page.text("#tooltip b") == "load"
    browser.press("Enter")
    assert page.crumbs() == ["all", "main", "load"]
    browser.press("Backspace")
    assert page.crumbs() == ["all", "main"]
    browser.press("Escape", "Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "Enter")
    assert page.crumbs() == ["all"] and page.texts("#filters button") == ["× writer 2"]
    browser.press("Escape", "ArrowRight")
    browser.press(*["ArrowRight"] * 3, held="Shift")
    assert [row[4] for row in page.cells("#functions")] == ["load", "main"]
    browser.press("0", "i", "?", "i")
    assert browser.evaluate("byId('help').open") and page.graph()[1][0] == ("crunch", 60)


def test_a_recording_has_the_numbers_of_report_and_its_source(show, tacho, programs, browser):
    tacho.record(programs.workload("faults"), 2, 300, flags=EVERY_FAULT_WITH_STACK)
    page = show()
    assert page.functions() == reported(tacho)
    assert [row[3] for row in page.hover("touch")] == 2 * ["600 samples"] + 2 * ["900 samples"]
    [line] = re.findall(r"faults\.c:(\d+)", page.texts("#tooltip div")[1])
    browser.click(page.box("touch"))
    [(share, *_, text)] = [row for row in page.cells("#source") if row[2] == line]
    assert text == "memory[i * page_size] = 1;" and f"self {share}" in page.text("#details")

    page = show(None, "--focus", "^touch$")
    assert f"{share} passed the filters" in page.texts("#facts > *")
    assert page.cells("#functions")[0][0] == share


def test_a_range_cuts_the_waits_that_cross_it(show, tacho):
    tacho.record("sleep", "0.2", flags=(*FAST, "--off-cpu"))
    page = show()
    assert page.functions() == reported(tacho)
    start, end, slot = page.call("""() => {
      const {stacks, catalog: {description: {slotLength}}} = page.scene;
      const isBlocked = (leaf) => LAYERS[page.scene.activity.layers[leaf]] === 'blocked';
      const spans = [...stacks.momentLeaves].map((leaf, i) => isBlocked(leaf) && stacks.spanOf(i));
      const [longest] = spans.filter(Boolean).sort((a, b) => (b[1] - b[0]) - (a[1] - a[0]));
      return [...longest, 1].map((slots) => slots * slotLength / 1e9);
    }""")
    page.drag_time(start + (end - start) / 4, end - (end - start) / 4)
    first, last = page.call("() => page.view.range")
    assert page.cells("#functions")[0][0] == "100.00%"
    [weight] = [row[2] for row in page.functions() if row[0] == "[blocked]"]
    assert weight / 1e9 == pytest.approx((last - first) * slot)


def test_a_comparison(show, tacho):
    (tacho.directory / "old").write_text("m;up 1000\nm;down 3000\nm;same 1000\nm;left 90\n")
    page = show("m;up 3000\nm;down 1000\nm;same 1100\n", "--diff", "old")
    up, down, same = (page.pixel(name) for name in ("up", "down", "same"))
    assert up[0] > up[2] + 100 and down[2] > down[0] + 100 and same[0] == same[1] == same[2]
    assert page.hover("up")[2:] == [["Before", "", "1,000 samples"],
                                    ["Change", "+200.00%", "+2,000", "much more"]]
    assert {row[8]: row[7] for row in page.cells("#functions")} == {
        "up": "+2,000", "down": "−2,000", "same": "+100", "gone left": "−90", "m": "+10"}


def test_a_change_stands_next_to_the_call_that_it_is_of(show, tacho):
    (tacho.directory / "old").write_text("m;a;f 10\nm;b;f 5\n")
    page = show("m;a;f 30\nm;b;f 5\n", "--diff", "old")
    assert [(row[0], row[2]) for row in page.hover("f")[2:5]] == [
        ("Before", "10 samples"), ("Change", "+20"), ("Total of all calls", "35 samples")]


def test_one_long_sample_is_noise(show, tacho):
    """It would not be if a stack's samples were taken to weigh the same."""
    usual = sample("app", 1, 0, "main;work") * 50
    (tacho.directory / "old").write_text(usual)
    page = show(usual + sample("app", 1, 1, "main;work").replace("1000000", "200000000"),
                "--diff", "old")
    assert page.hover("work")[-1] == ["Change", "+400.00%", "+200.0 ms", "within noise"]


def test_names_are_text(show, browser):
    page = show(sample(HOSTILE, 1, 0, f"{HOSTILE};__proto__") + sample("b", 2, 1, "main"),
                "--title", HOSTILE)
    page.click_thread(0)
    browser.click(page.box("__proto__"))
    page.hover(HOSTILE)
    assert page.text("h1") == page.text("#tooltip b") == page.cells("#callers")[0][1] == HOSTILE
    assert page.crumbs() == ["all", HOSTILE, HOSTILE, "__proto__"]
    assert page.text("#filters button") == f"× {HOSTILE} 1"
    page.search(re.escape(HOSTILE))
    page.reload()
    assert [row[4] for row in page.cells("#functions")] == [HOSTILE]
    assert page.texts("img") == []


def test_deep_stacks_many_threads_and_a_new_size(show, browser):
    page = show(sample("deep", 9000, 0, "main;" + "down;" * 3000 + "bottom") * 2 + "".join(
        sample(f"t{tid}x", tid, tid / 1000, "main;doze") for tid in range(1, 3001)))
    assert "3,001 threads" in page.texts("#facts > *")
    browser.evaluate("byId('timeline').scrollTop = 1e6")
    page.click_thread(3000)
    assert page.texts("#filters button") == ["× t3000x 3000"]
    browser.evaluate("byId('timeline').scrollTop = 0")
    page.click_thread(0)
    assert len(page.graph()) == 3003
    browser.click(page.box("bottom"))
    page.reload()
    assert page.crumbs()[-2:] == ["down", "bottom"] and "2996\xa0more" in page.text("#breadcrumb")
    browser.resize(700, 900, scale=2)
    browser.wait_for("(({canvas, holder}) => canvas.width === 2 * holder.clientWidth"
                     " && holder.clientWidth < 700)(page.graph.surface)")
    assert page.hover("bottom")[1][:2] == ["Self", "100.00%"] and page.pixel("bottom")[3] > 200


def test_no_stacks_and_a_damaged_page(show, browser):
    page = show(f"{'app':>16} 7 1.000000: {1000:10} cycles: {0x401000:16x} spin (/bin/app)\n")
    assert page.graph() == [[("all", 100)], [("spin", 100)]]
    assert "recorded without stacks" in page.texts("#facts > *")
    page.path.write_text(re.sub(r'(type="text/plain">.{40})[^<]*', r"\1", page.path.read_text()))
    page.reload()
    assert "cannot be read" in page.text("body")
    # Firefox logs the stream's failure, though the page handles it.
    browser.errors.clear()
