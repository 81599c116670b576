import html
import re


def words(page, part="main"):
    """The text of the element `main`, or of that with the id `part`."""
    pattern = r"<(main)>(.*?)</main>" if part == "main" else rf'<(\w+) id="{part}">(.*?)</\1>'
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.search(pattern, page, re.S)[2])).split())
