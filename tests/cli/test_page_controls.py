"""The page's search, table, history and layout, with names and sizes that are awkward for them."""
import pytest

from page_data import sample
from page_driver import reported

WIDE, NARROW, PHONE = (1280, 800), (900, 700), (390, 760)
# f000 is the heaviest, and the stack under it is taller than any window.
MANY = "".join(f"main;f{number:03} {1000 - number}\n" for number in range(300)) + (
    "main;f000;" + "down;" * 80 + "bottom 2000\n")
SELECTED = "#functions [aria-selected=true]"


def names(page):
    return [row[-2] for row in page.cells("#functions")]


def test_a_name_is_found_as_it_is_printed(show):
    printed = ["[blocked]", "operator()", "a+b", "f(int*", "[libx.so+0x1a20]", "main.(*T).Run"]
    others = ["operator new", "aab", "Sum::operator[]", "main.TT.Run", "a+b+c"]
    page = show("".join(f"main;{name} 1\n" for name in printed + others))
    for name in printed:
        assert page.search(name).endswith("1 sample in 1 function") and names(page) == [name]
    for text, found in {"ator[]": ["Sum::operator[]"], "^a+b$": ["aab"], "[runnable]": []}.items():
        page.search(text)
        assert names(page) == found


@pytest.mark.parametrize("size", [WIDE, PHONE])
def test_a_double_click_stays_with_its_row(show, browser, size):
    browser.resize(*size)
    page = show("".join(f"caller{other};f{number};callee{other} 1\nf{number} {100 - number}\n"
                        for number in range(9) for other in range(9)))
    for name in "f0", "f2", "f5":
        page.click("#functions td.name", name, times=2)
        assert page.crumbs() == [name] and page.text("#details h2") == name
        if name == "f5":
            page.click("#callers button", "caller1", times=2)
            assert page.crumbs() == ["caller1"]
        browser.press("0")


def test_a_comparison_has_both_sides_in_the_order_of_the_change(show, tacho, browser):
    (tacho.directory / "old").write_text("m;up 100\nm;down 900\nm;left 300\nm;even 50\n")
    page = show("m;up 500\nm;down 200\nm;came 250\nm;even 50\n", "--diff", "old")
    assert [(row[8], *row[:4]) for row in page.cells("#functions") if row[8] != "m"] == [
        ("up", "50.00%", "100", "500", "+400"), ("new came", "25.00%", "0", "250", "+250"),
        ("even", "5.00%", "50", "50", "0"), ("gone left", "", "300", "0", "−300"),
        ("down", "20.00%", "900", "200", "−700")]
    assert {"1 function new", "1 function gone"} <= set(page.texts("#facts > *"))
    browser.resize(*PHONE)
    page.reload()
    assert all(map(page.is_in_sight, ["td.side", "td.side + .side", "td.change", ".fate.gone"]))
    page.click("#functions td.name", "left")
    assert "total 0.00% (300 → 0)" in page.text("#details .heading")


@pytest.mark.parametrize("size", [NARROW, PHONE])
def test_the_keyboard_reaches_everything(show, browser, size):
    browser.resize(*size)
    page = show(MANY)
    page.tab_to("graph")
    assert browser.evaluate("getComputedStyle(byId('graph')).outlineStyle") == "solid"
    assert page.is_in_sight("#graph") and page.text("#tooltip b") == "all"
    browser.press("PageDown")
    assert page.text("#tooltip b") == "down"
    browser.press("Home", "ArrowDown", "ArrowDown", "End")
    assert page.text("#tooltip b") == "bottom" and page.pixel("bottom")[3] > 200
    # It is narrower than a pixel on a phone.
    browser.press("Home", "ArrowDown", "ArrowDown", *["ArrowRight"] * 20, "Enter")
    assert page.crumbs()[-1] == "f020" and "f020" in page.text(SELECTED)
    assert page.is_in_sight(SELECTED) and page.is_in_sight("#merge")

    page.tab_to("functions")
    for keys, name in ((["ArrowDown"] * 2, "f022"), (["End", "ArrowUp", "ArrowUp"], "f299"),
                       (["Home"], "bottom")):
        browser.press(*keys)
        assert page.text("#details h2") == name and page.is_in_sight(SELECTED)
    browser.press("PageDown")
    below = page.text("#details h2")
    assert below > "f000" and page.is_in_sight(SELECTED)
    browser.press("Enter")
    assert page.crumbs() == [below] and not page.overflows()
    page.reload()
    assert page.is_in_sight(SELECTED)


def test_back_undoes_one_step_and_no_preference(show, browser):
    page = show("main;parse;lex 3\nmain;emit 1\n")
    theme = "document.documentElement.dataset.theme"
    browser.press("/", "e", "Enter")
    browser.click(page.box("parse"))
    browser.press("d")
    chosen = browser.evaluate(theme)
    browser.press("/", "l", "e", "Enter")
    page.click("#functions th button", "Function")
    steps = [("le", ["all", "main", "parse"]), ("e", ["all", "main", "parse"]), ("e", ["all"]),
             ("", ["all"])]
    for direction, views in ("back", steps[1:]), ("forward", steps[-2::-1]):
        for view in views:
            page.go(direction)
            assert (browser.evaluate("byId('search').value"), page.crumbs()) == view
            assert browser.evaluate(theme) == chosen and names(page) == sorted(names(page))


def test_functions_of_one_name_show_their_binaries(show, browser):
    browser.resize(*NARROW)
    binaries = ["/lib/liba.so", "/lib/libb.so"]
    page = show("".join(sample("app", 1, number, "main;init").replace("/bin/app", binary, 1)
                        for number, binary in enumerate(binaries)))
    labels = ["init (liba.so)", "init (libb.so)"]
    assert sorted(names(page)) == [*labels, "main"]
    page.click("#functions td.name", "main")
    assert sorted(row[1] for row in page.cells("#callees")) == labels
    browser.click(page.box("init"))
    assert page.crumbs()[-1] in labels


def axis(page):
    return page.call("""() => {
      const labels = [];
      const context = page.timeline.surface.clear();
      context.fillText = (text) => labels.push(text);
      page.timeline.drawAxis(context, readColours());
      return labels;
    }""")


def test_the_axis_covers_the_recording_whatever_the_filter(show):
    text = sample("a", 1, 0, "early") + sample("b", 2, 2, "work") + sample("a", 1, 4.7, "late")
    page = show(text, "-i", "perf.data", "--comms", "b")
    assert "4.70 s elapsed" in page.texts("#facts > *") and axis(page)[-1] == "4.5 s"
    page.drag_time(1.9, 2.1)
    assert names(page) == ["work"]
    page = show(sample("a", 1, 5, "once"))
    assert axis(page)[:2] == ["0.0000 s", "0.0001 s"] and "elapsed" not in page.text("#facts")


def test_a_page_that_was_cut_says_so(show, browser):
    page = show("main;work 1\n")
    whole = page.path.read_text()
    for end in 1000, whole.index("<header"), whole.index("text/plain") + 30, len(whole) - 100:
        page.path.write_text(whole[:end])
        browser.reload()
        assert page.is_in_sight("#failure") and "cut short" in page.text("#failure")


def test_the_splitter_stops_at_both_ends(show, browser):
    page = show("".join(sample(f"t{tid}", tid, tid, "main;work") for tid in range(1, 9)))
    for end in 1, WIDE[1] - 1:
        browser.drag((600, browser.evaluate("byId('splitter').offsetTop") + 3), (600, end))
        assert not page.overflows() and page.is_in_sight("#graph") and page.is_in_sight("#panel")
    least = browser.evaluate("byId('panel').offsetHeight")
    page.tab_to("splitter")
    browser.press("ArrowUp")
    assert browser.evaluate("byId('panel').offsetHeight") > least


def test_shares_are_by_period(show, tacho):
    light = sample("app", 1, 0, "main;start_up", "page-faults").replace("1000000", "1")
    heavy = sample("app", 1, 1, "main;fill", "page-faults").replace("1000000", "297")
    (tacho.directory / "old").write_text(heavy)
    page = show(3 * light + heavy)
    assert page.graph()[2] == [("fill", 99), ("start_up", 1)]
    assert page.functions() == reported(tacho)
    assert page.call("""() => {
      const {bins} = page.timeline.barsOf(page.scene.activity.all);
      return [...bins].filter(Boolean);
    }""") == [3, 297]
    page = show(None, "--diff", "old")
    assert page.cells("#functions")[0][:4] == ["1.00%", "0", "3", "+3"]


def test_limits_are_in_sight_and_marks_are_no_functions(show, browser):
    browser.resize(*PHONE)
    page = show("main;work 50\n[unsampled] 30\n[truncated];deep 20\n", "-q")
    cut, unsampled = page.texts("#limits li")
    assert cut.startswith("20.00% of stacks are truncated")
    assert unsampled.startswith("30.00% is [unsampled]")
    assert page.is_in_sight("#limits") and not page.overflows()
    assert page.texts("#legend > span") == ["user", "truncated", "unsampled CPU time"]
    assert len({tuple(page.pixel(name)) for name in ("main", "[truncated]", "[unsampled]")}) == 3
    assert page.texts("#functions i") == ["[unsampled]", "[truncated]"]
