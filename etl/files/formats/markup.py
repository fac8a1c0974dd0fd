"""XML and HTML: bookmark exports, Flickr's XML replies and Stack Exchange's posts."""

from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any, override
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from tagfield.etl.files.formats.records import Record
from tagfield.etl.files.text import Text


def xml_elements(text: Text, *names: str) -> Iterator[tuple[Element, Element]]:
    """Each whole element with one of these names, and its parent, in bounded memory."""
    parser: XMLPullParser[Any] = XMLPullParser(["start", "end"])
    path, wanted_depth = [Element("")], 0
    try:
        for chunk in text.chunks():
            parser.feed(chunk)
            events: Any = parser.read_events()
            for event, element in events:
                if event == "start":
                    element.tag = element.tag.rpartition("}")[2]
                    path.append(element)
                    wanted_depth = wanted_depth or len(path) * (element.tag in names)
                    continue
                if len(path) == wanted_depth:
                    wanted_depth = 0
                    yield element, path[-2]
                path.pop()
                if not wanted_depth:
                    text.end_record()
                    del path[-1][:1]
        parser.close()
    except ParseError as error:
        raise text.source.error(f"not well-formed XML ({error}); mend it") from None


def flickr_records(text: Text) -> Iterator[Record]:
    """In the shape of Flickr's JSON."""
    for element, parent in xml_elements(text, "photo", "contact", "group", "err"):
        if element.tag == "err":
            raise text.source.error(
                f"this is Flickr's error {element.get('msg')!r}; fetch it again"
            )
        if element.tag != "photo":
            yield {f"{element.tag}_id": element.get("nsid")}
            continue
        record: dict[str, Any] = {"owner": parent.get("owner")} if parent.get("owner") else {}
        record |= element.attrib
        for child in element:
            if child.tag == "tags":
                record["tags"] = [tag.get("raw", tag.text) for tag in child]
            else:
                record[child.tag] = child.attrib or child.text
        yield record


def post_records(text: Text) -> Iterator[Record]:
    """Delicious and Pinboard write `post` elements, and Stack Exchange `row`s."""
    for element, parent in xml_elements(text, "post", "row"):
        post = element.attrib
        if element.tag == "post":
            owner = {"user": parent.attrib["user"]} if "user" in parent.attrib else {}
            yield {**owner, "tags": post.pop("tag", "").split(), **post}
        elif "Tags" in post:  # answers have none
            yield post


def bookmark_records(text: Text) -> Iterator[Record]:
    """The links of a browser's or a bookmarking site's HTML export."""
    parser = _Bookmarks()
    for chunk in text.chunks():
        parser.feed(chunk)
        if len(parser.bookmarks) > 1:
            text.end_record()
            yield from parser.bookmarks[:-1]
            del parser.bookmarks[:-1]
    parser.close()
    yield from parser.bookmarks


class _Bookmarks(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.bookmarks: list[dict[str, Any]] = []
        self._field: str | None = None  # which the text that comes next belongs to
        self._follows_link = False

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        link = dict(attrs)
        if tag == "a" and link.get("href") and self._field != "description":
            date = link.get("add_date") or link.get("time_added")
            private = {"private": link["private"]} if "private" in link else {}
            texts = {"title": "", "description": "", "tags": link.get("tags") or ""}
            self.bookmarks.append({"href": link["href"], "add_date": date, **texts, **private})
            self._field, self._follows_link = "title", True
        elif tag == "dd" and self._follows_link:  # a folder can have a description too
            self._field = "description"
        elif tag in ("dt", "dl", "li", "h3"):
            self._field, self._follows_link = None, False

    @override
    def handle_endtag(self, tag: str) -> None:
        if tag in ("dl", "dd") or (tag, self._field) == ("a", "title"):
            self._field = None

    @override
    def handle_data(self, data: str) -> None:
        if self._field:
            self.bookmarks[-1][self._field] += data
