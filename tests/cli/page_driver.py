"""Uses a page of `tacho flame` in the browser as a reader would, and reads what it shows."""
import json

# The middle of the leftmost box of a function, in the window.
BOX_POINT = """(name => {
  const {rows, surface} = page.graph;
  const {box, x, width} = rows.flat().find(({box}) => page.catalog.frames[box.frame].name === name);
  const {left, top} = surface.canvas.getBoundingClientRect();
  return [left + x + width / 2, top + (box.depth + 0.5) * ROW_HEIGHT - surface.holder.scrollTop];
})"""
ELEMENT_POINT = """((selector, text) => {
  const found = [...document.querySelectorAll(selector)].find((e) => e.textContent.includes(text));
  found.scrollIntoView({block: 'nearest'});
  const {x, y, width, height} = found.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
})"""
TIMELINE_POINT = """((seconds, track) => {
  const {surface, left, slotWidth} = page.timeline;
  const {x, y} = surface.canvas.getBoundingClientRect();
  const slot = seconds * 1e9 / page.catalog.description.slotLength;
  return [x + (seconds === null ? left / 2 : left + slot * slotWidth),
          y + TRACKS_TOP + (track + 0.5) * TRACK_HEIGHT - surface.holder.scrollTop];
})"""
PIXEL = """(([x, y]) => {
  const {canvas, ratio} = page.graph.surface;
  const {left, top} = canvas.getBoundingClientRect();
  return [...canvas.getContext('2d').getImageData((x - left) * ratio, (y - top + 6) * ratio, 1, 1)
      .data];
})"""

# Whether all of an element is where a reader can see it, and uncovered.
IS_IN_SIGHT = """((selector) => {
  const found = document.querySelector(selector);
  const {x, y, width, height} = found?.getBoundingClientRect() ?? {width: 0};
  return width > 0 && [y + 2, y + height - 2].every(
      (at) => found.contains(document.elementFromPoint(x + width / 2, at)));
})"""


def reported(tacho, *flags):
    [event] = json.loads(tacho.output("report", "--json", *flags))["events"]
    return sorted([row["symbol"], *(row[part][unit] for part in ("self", "total")
                                    for unit in ("samples", "weight"))] for row in event["rows"])


class OpenPage:
    def __init__(self, browser, path, fragment=""):
        self.browser, self.path = browser, path
        self.load(fragment)

    def load(self, fragment):
        self.browser.open(self.path.as_uri() + fragment)
        self.await_drawing()

    def await_drawing(self):
        self.browser.evaluate("pageShown.then((shown) => { window.page = shown; })")

    def reload(self):
        self.browser.reload()
        self.await_drawing()

    def call(self, function, *arguments):
        return self.browser.evaluate(f"({function})(...{json.dumps(arguments)})")

    def texts(self, selector):
        return self.call("s => [...document.querySelectorAll(s)].map((e) => e.textContent)",
                         selector)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def cells(self, selector):
        return self.call("s => [...document.querySelectorAll(`${s} tr:has(td)`)]"
                         ".map((row) => [...row.cells].map((cell) => cell.textContent.trim()))",
                         selector)

    def is_in_sight(self, selector):
        return self.call(IS_IN_SIGHT, selector)

    def overflows(self):
        return self.call("() => (({scrollWidth, scrollHeight}) => scrollWidth > innerWidth"
                         " || scrollHeight > innerHeight)(document.documentElement)")

    def focus(self):
        return self.browser.evaluate("document.activeElement.id")

    def tab_to(self, identity):
        for _ in range(40):
            self.browser.press("Tab")
            if self.focus() == identity:
                return
        raise AssertionError(f"Tab does not lead to {identity}")

    def go(self, direction):
        self.browser.evaluate("new Promise((done) => { addEventListener('popstate', () => done(),"
                              f" {{once: true}}); history.{direction}(); }})")

    def graph(self):
        """For each row, its boxes from the left: the name, and the percentage of the width."""
        return [[tuple(box) for box in row] for row in self.browser.evaluate(
            "page.graph.rows.map((row) => row.map(({box, width}) => [page.catalog.frames[box.frame]"
            ".name, Math.round(100 * width / page.graph.surface.width)]))")]

    def crumbs(self):
        return self.texts("#breadcrumb button")

    def functions(self):
        """What is behind the whole table, as `tacho report --json` has it."""
        return sorted(self.browser.evaluate(
            "page.table.listed.map(({key, self, total}) => [page.catalog.frames[key].name,"
            " self.samples, self.weight, total.samples, total.weight])"))

    def box(self, name):
        return self.call(BOX_POINT, name)

    def pixel(self, name):
        """Red, green, blue and opacity of a box, below its label."""
        return self.call(PIXEL, self.box(name))

    def hover(self, name):
        self.browser.hover(self.box(name))
        return self.cells("#tooltip")

    def click(self, selector, text="", times=1):
        self.browser.click(self.call(ELEMENT_POINT, selector, text), times=times)

    def click_thread(self, track, held=""):
        self.browser.click(self.call(TIMELINE_POINT, None, track), held)

    def drag_time(self, start, end):
        self.browser.drag(*(self.call(TIMELINE_POINT, seconds, -1) for seconds in (start, end)))

    def search(self, pattern):
        self.call("""(text) => {
          byId('search').focus();
          byId('search').select();
          document.execCommand('insertText', false, text);
        }""", pattern)
        return self.text("#matched")
