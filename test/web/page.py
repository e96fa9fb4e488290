"""Uses examples/web as a visitor would, in the system's Chromium and from a server of its own on 127.0.0.1.

page.py SITE [SCREENSHOTS]
"""

import functools
import http.server
import re
import shutil
import struct
import sys
import threading
import traceback
import zlib
from pathlib import Path

from handwriting import SEVEN, SHAPES
from playwright.sync_api import expect, sync_playwright

MODULES = (Path(__file__).parents[1] / "compatibility/files/modules-1.wick").read_bytes()
MEASURED = re.compile(r"[\d.]+ [nµm]?s a call")


def edited(replacements):
    """modules-1.wick with other bytes of the same length, and the checksum that they need."""
    data = MODULES
    for old, new in replacements.items():
        assert old in data and len(old) == len(new)
        data = data.replace(old, new)
    return data[:8] + struct.pack("<I", zlib.crc32(data[12:])) + data[12:]


def on_screen(page, strokes):
    box = page.locator("#pad").bounding_box()
    return [[(box["x"] + x * box["width"] / 100, box["y"] + y * box["height"] / 100) for x, y in s] for s in strokes]


def draw(page, strokes):
    page.click("#clear")
    expect(page.locator("#answer")).to_have_text("")
    for stroke in on_screen(page, strokes):
        page.mouse.move(*stroke[0])
        page.mouse.down()
        for point in stroke[1:]:
            page.mouse.move(*point)
        page.mouse.up()
    # The page answers in the next frame.
    page.evaluate("new Promise(requestAnimationFrame)")


def drop(page, name, data):
    transfer = page.evaluate_handle(
        """([name, bytes]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([new Uint8Array(bytes)], name));
          return transfer;
        }""",
        [name, list(data)],
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})


def card(page, method):
    return page.locator(".method", has=page.get_by_role("heading", name=method, exact=True))


def time(page, method):
    card(page, method).get_by_role("button").click()
    return card(page, method).locator("output")


def check_a_seven(page):
    draw(page, SEVEN)
    expect(page.locator("#answer")).to_have_text("7")
    percents = [float(text.rstrip("%")) for text in page.locator("#bars small").all_inner_texts()]
    assert len(percents) == 10 and abs(sum(percents) - 100) <= 0.5 and percents[7] > 50, percents


def check_every_digit(page):
    misread = []
    for digit, style, strokes in SHAPES:
        draw(page, strokes)
        if (answer := page.inner_text("#answer")) != str(digit):
            misread.append(f"{digit}, {style}, as {answer}")
    assert not misread, misread


def check_a_small_seven_by_touch(page):
    page.set_viewport_size({"width": 360, "height": 740})
    screen = page.context.new_cdp_session(page)
    [stroke] = on_screen(page, [[(x / 2, y / 2 + 45) for x, y in SEVEN[0]]])
    for index, (x, y) in enumerate(stroke):
        kind = "touchMove" if index else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#answer")).to_have_text("7")
    drop(page, "modules.wick", MODULES)
    expect(card(page, "resize")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def check_a_picked_file(page):
    page.set_input_files("#picker", {"name": "m.wick", "mimeType": "application/octet-stream", "buffer": MODULES})
    expect(card(page, "running")).to_contain_text("f32[rows ≤ 8, 3]")
    expect(time(page, "running")).to_have_text(MEASURED)
    expect(time(page, "append")).to_have_text(MEASURED)
    expect(time(page, "logged")).to_contain_text("the input is positive")


def check_names_stay_text(page):
    drop(page, "<s>file</s>.wick", edited({b"percent.set": b"<img src=x>", b"samples": b"<u>x<u>"}))
    expect(page.locator("#report h3")).to_have_text("<s>file</s>.wick")
    expect(time(page, "<img src=x>")).to_have_text(MEASURED)
    expect(card(page, "stream").locator("td").nth(1)).to_have_text("<u>x<u>")
    expect(card(page, "stream").locator("label")).to_have_text("<u>x<u>")
    expect(page.locator("#report :is(s, img, u)")).to_have_count(0)


def check_damaged_files(page):
    flipped = MODULES[:-1] + bytes([MODULES[-1] ^ 1])
    for index, data in enumerate([flipped, MODULES[:5000], b"some text", b""]):
        drop(page, f"{index}.wick", data)
        expect(page.locator("#report")).to_have_text(re.compile(rf"^{index}\.wickThis file could not be loaded: \w"))
    check_a_seven(page)


def check_an_endless_model(page):
    # `halve` then runs while its largest number is above -1, which zeros always are.
    drop(page, "endless.wick", edited({struct.pack("<f", 1): struct.pack("<f", -1)}))
    expect(time(page, "halve")).to_contain_text("budget")
    expect(time(page, "running")).to_have_text(MEASURED)


def check_stopping(page):
    page.click("#sample")
    card(page, "forward").get_by_role("button").evaluate("button => (button.click(), button.click())")
    expect(card(page, "forward").locator("output")).to_have_text("")
    expect(time(page, "forward")).to_have_text(MEASURED)


def save_screenshots(page, folder):
    drop(page, "digits.wick", Path(sys.argv[1], "digits.wick").read_bytes())
    expect(time(page, "forward")).to_have_text(MEASURED)
    for name, scheme, width in (("light", "light", 1200), ("dark", "dark", 1200), ("narrow", "dark", 360)):
        page.set_viewport_size({"width": width, "height": 760})
        page.emulate_media(color_scheme=scheme)
        draw(page, SEVEN)
        page.screenshot(path=folder / f"{name}.png", full_page=True, animations="disabled")


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def main():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=sys.argv[1]))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    checks = [function for name, function in globals().items() if name.startswith("check_")]
    checks += [functools.partial(save_screenshots, folder=Path(folder)) for folder in sys.argv[2:]]
    failed = 0
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for check in checks:
            with browser.new_context(has_touch=True) as context:
                page, errors = context.new_page(), []
                page.on("pageerror", functools.partial(list.append, errors))
                try:
                    page.goto(f"http://127.0.0.1:{server.server_port}/")
                    expect(page.locator("#status")).to_be_hidden()
                    check(page)
                    assert not errors, errors
                except Exception:
                    traceback.print_exc()
                    failed += 1
    print(f"{len(checks) - failed} passed, {failed} failed")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
