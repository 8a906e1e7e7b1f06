"""Makes profiles for `tacho flame`, and reads what it writes without a browser."""
import base64
import json
import re
import zlib
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def sample(thread, tid, seconds, stack, event="cpu-clock"):
    """As `perf script` prints it."""
    return f"{thread} 1/{tid} {100 + seconds:.6f}: 1000000 {event}:\n" + "".join(
        f"\t1000 {name} (/bin/app)\n" for name in reversed(stack.split(";"))) + "\n"


def unpacked(path):
    [packed] = re.findall(r'type="text/plain">([^<]*)<', path.read_text())
    return zlib.decompress(base64.b64decode(packed))


def description(path):
    return json.loads(unpacked(path).partition(b"\0")[0])


def drawn_page(tacho, *arguments, **options):
    tacho.run("flame", *arguments, **options)
    return description(tacho.directory / "flame.html")


def boxes(path):
    """{tooltip: (x, y, width, colour)}"""
    return {group.find(f"{SVG}title").text: (*(float(rect.get(key)) for key in ("x", "y", "width")),
                                             rect.get("fill"))
            for group in ElementTree.parse(path).iter(f"{SVG}g")
            for rect in group.iter(f"{SVG}rect")}


def heading(path):
    """The texts above the boxes: the title, the summary, the legend and the warnings."""
    return [text.text for text in ElementTree.parse(path).getroot().findall(f"{SVG}text")]
