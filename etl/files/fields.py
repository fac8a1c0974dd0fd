"""From a file's columns to the store's. Nothing here needs a store or a file."""

from collections import Counter, defaultdict
from functools import reduce
from hashlib import blake2b

import pyarrow as pa
import pyarrow.compute as pc

from tagfield.config.files import ImportSettings, Kind
from tagfield.core.fields import OPTIONAL_FIELDS, PHOTO_FIELDS, PLACE, SOURCES, PhotoField
from tagfield.etl.files import cells
from tagfield.etl.files.dates import DateReader
from tagfield.etl.files.layouts import SINGULAR_TAG_HEADERS, Layout, plain
from tagfield.etl.files.merging import distinct_joined
from tagfield.etl.files.rows import BadValue, count, map_distinct, refuse_any, without_gaps
from tagfield.etl.files.tag_cells import MARKS, TagReader, has_repeats
from tagfield.etl.index.tag_lists import split_tags

FIELDS: dict[Kind, tuple[str, ...]] = {
    "users": ("user_id", "name", "hop", "gone", "contacts_state", "photos_state", "groups_state"),
    "groups": ("group_id", "name", "members", "pool_count", "pool_state"),
    "photos": ("photo_id", "user_id", "source", *PHOTO_FIELDS),
    "contacts": ("user_id", "contact_id"),
    "memberships": ("user_id", "group_id"),
    "pools": ("group_id", "photo_id", "added"),
}
STATES = ("complete", "capped", "not fetched")
PRIVATE = "not public (--include-private keeps them)"

_NUMBERS = ("hop", "gone", "members", "pool_count")
_OPTIONAL = {field.name for field in OPTIONAL_FIELDS}
_YES = ("1", "true", "t", "yes", "y")


class FieldReader:
    """Turns one file's batches into rows of the store, remembering what was decided for the file.

    A batch is an Arrow table with a column, of any type, for each field of the layout. Optional
    fields that the layout lacks are left out of the result. A bad value raises BadValue.
    """

    def __init__(self, settings: ImportSettings) -> None:
        self._settings = settings
        self._tags = defaultdict[str, TagReader](self._new_tag_reader)
        self._dates: dict[str, DateReader] = {}
        self._were_floats: dict[str, bool] = {}
        self._rows_make_posts: bool | None = None
        self._unread = Counter[str]()

    def _new_tag_reader(self) -> TagReader:
        return TagReader(self._settings.tag_separator)

    @property
    def separator(self) -> str | None:
        """What stands between the tags, once a batch has shown it."""
        return self._tags["tags"].separator

    def __call__(self, layout: Layout, batch: pa.Table) -> pa.Table:
        given = {name: _column(batch, name) for name in layout.positions}
        columns: dict[str, pa.Array] = {}
        for field in sorted(FIELDS[layout.kind], key="tags".__eq__):
            try:
                if field == "tags":
                    columns[field] = self._all_tags(layout, given, columns)
                elif field in given or field not in _OPTIONAL:
                    values = given.get(field, pa.nulls(len(batch)))
                    columns[field] = self._field(layout, field, values)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                raise BadValue(f"cannot read {field} ({error}); save it as text") from None
        if "latitude" in columns:
            columns |= _place(columns, given)
        if "taken" in columns and "taken_is_unknown" in given:
            columns["taken"] = pc.if_else(_says(given["taken_is_unknown"]), None, columns["taken"])
        if "item_id" in columns and "photo_id" not in given and len(batch):
            columns["photo_id"] = self._post_ids(layout, columns)
        return pa.table(columns)

    def choices(self, layout: Layout) -> str:
        """What was decided about the file, for its owner to check."""
        unread = self._unread + Counter({name: it.unread for name, it in self._dates.items()})
        choices = [f"{n:,} unreadable value(s) of {name} left out" for name, n in unread.items()]
        if not (layout.is_published or layout.is_own_export):
            if (separator := self.separator) in ("none", "list"):
                choices.append("one tag a cell" if separator == "none" else "tags in lists")
            elif separator:
                is_name = separator in (*MARKS, "space")
                choices.append(f"tags separated by {f'{separator}s' if is_name else separator}")
            if self._rows_make_posts:
                choices.append("one post for each user and item")
            if ignored := [name[:30] for name in layout.ignored[:12]]:
                choices.append(f"ignored columns: {', '.join(ignored)}")
        return "; ".join(choices)

    def _field(self, layout: Layout, name: str, values: pa.Array) -> pa.Array:
        field = PHOTO_FIELDS.get(name)
        if name == "added" or (field and field.kind == "date"):
            return self._date_reader(layout, name)(values)
        if name.endswith("_id"):
            return self._ids(layout, name, values)
        if field:
            return self._photo_field(layout, field, values)
        if name == "name":
            return _null_if_empty(cells.texts_of(values))
        texts = _null_if_empty(pc.utf8_trim_whitespace(cells.texts_of(values)))
        if name == "source":
            return pc.if_else(pc.is_in(texts, pa.array(SOURCES)), texts, "import")
        if name in _NUMBERS:
            numbers = cells.whole_numbers(texts)
            is_bad = pc.and_(numbers.is_null(), texts.is_valid())
            refuse_any(is_bad, texts, f"{name} is {{}}; write a whole number")
            return numbers
        is_known = pc.is_in(texts, pa.array([*STATES, None]))
        refuse_any(pc.invert(is_known), texts, f"{name} is {{}}; write one of {', '.join(STATES)}")
        return texts

    def _photo_field(self, layout: Layout, field: PhotoField, values: pa.Array) -> pa.Array:
        if field.kind == "degrees":
            return cells.degrees_of(field, values)
        if field.kind == "integer":
            return self._integers(field, without_gaps(values))
        texts = cells.texts_of(values)
        if not layout.is_own_export:
            texts = cells.unwrapped(texts)
            texts = cells.tidy_texts(cells.without_markup(texts) if field.kind == "html" else texts)
        return texts if field.missing == "" else _null_if_empty(texts)

    def _integers(self, field: PhotoField, texts: pa.Array) -> pa.Array:
        """Other sites mean other things by these headers, which is no reason to stop."""
        numbers = cells.whole_numbers(texts)
        if field.name == "license" and numbers.null_count > texts.null_count:
            numbers = pc.coalesce(numbers, map_distinct(texts, cells.license_number, pa.int64()))
        least, greatest = field.bounds
        numbers = pc.if_else(pc.less_equal(numbers, greatest), numbers, None)
        self._unread += Counter({field.name: numbers.null_count - texts.null_count})
        return pc.if_else(pc.greater_equal(numbers, least), numbers, None)

    def _date_reader(self, layout: Layout, name: str) -> DateReader:
        if name not in self._dates:
            is_exact = layout.is_published or layout.is_own_export
            date_format = self._settings.date_format or ("unix" if is_exact else None)
            self._dates[name] = DateReader(date_format, is_taken=name == "taken")
        return self._dates[name]

    def _ids(self, layout: Layout, name: str, values: pa.Array) -> pa.Array:
        owner = self._settings.owner if name == "user_id" else None
        is_optional = layout.kind == "photos" and name != "user_id"
        ids = cells.ids_of(name, values, required=not (is_optional or owner))
        # pandas saves a column of whole numbers that has a gap as 1.0, 2.0, ...
        if name not in self._were_floats and (filled := count(pc.not_equal(ids, ""))):
            floats = count(pc.match_substring_regex(ids, r"^([1-9]\d*|0)\.0$"))
            self._were_floats[name] = floats == filled and not layout.is_own_export
        if self._were_floats.get(name):
            ids = pc.replace_substring_regex(ids, r"^(\d+)\.0$", r"\1")
        if owner:
            ids = cells.ids_of(name, _null_if_empty(ids).fill_null(owner), required=True)
        return _null_if_empty(ids) if name == "item_id" else ids

    def _all_tags(
        self, layout: Layout, given: dict[str, pa.Array], columns: dict[str, pa.Array]
    ) -> pa.Array:
        names = [name for name in given if name.startswith("tags")]
        several = len(names) > 1
        if "raw_tags" in given:
            given, names = given | {"tags": given["raw_tags"], "clean": given.get("tags")}, ["tags"]
        ids = columns["photo_id"] if "photo_id" in given else _user_and_item(columns)
        per_item = "item_id" in given and "photo_id" not in given
        parts = []
        for name in names:
            reader, header = self._tags[name], plain(layout.columns.get(name, "tags"))
            if layout.is_published or layout.is_own_export:
                reader.settle("tab")
            elif not reader.separator and (layout.tag_separator or several):
                is_plural = header.endswith(("tags", "keywords"))
                reader.settle(layout.tag_separator or (None if is_plural else "none"))
            singular = _is_singular(layout)
            if per_item and header.isdecimal() and not reader.separator:  # no header to tell by
                singular = has_repeats(ids)
            parts.append(reader(given[name], ids, singular=singular, per_item=per_item))
        if several:
            words, lists = split_tags(pc.binary_join_element_wise(*parts, "\t"))
            return distinct_joined(words, lists.values, lists.rows, len(parts[0]), "\t")
        (tags,) = parts
        if given.get("clean") is not None and count(is_bare := pc.equal(tags, "")):
            added_by_hand = TagReader("space")(given["clean"].filter(is_bare))
            tags = pc.replace_with_mask(tags, is_bare, added_by_hand)
        return tags

    def _post_ids(self, layout: Layout, columns: dict[str, pa.Array]) -> pa.Array:
        """Where a user's tags for an item are spread over rows, they get one id and so merge."""
        pairs = _user_and_item(columns)
        if self._rows_make_posts is None:
            is_one_persons = "user_id" not in layout.positions
            has_one_tag = self.separator == "none" or (not self.separator and has_repeats(pairs))
            self._rows_make_posts = is_one_persons or has_one_tag or _is_singular(layout)
        if not self._rows_make_posts:
            return columns["photo_id"]
        encoded = pairs.dictionary_encode()
        return _digests(encoded.dictionary).take(encoded.indices).fill_null("")


def wanted_rows(
    layout: Layout, batch: pa.Table, settings: ImportSettings
) -> tuple[pa.Table, dict[str, int]]:
    """The rows to read, and how many were left out for each reason."""
    reasons = {"empty": is_blank(layout, batch)}
    if "user_id" in layout.positions and not settings.owner:
        reasons["without an owner"] = _is_empty(_column(batch, "user_id"))
    if not settings.include_private:
        marks = [_denies(_column(batch, "is_public"))] if "is_public" in layout.positions else []
        marks += [_says(_column(batch, "is_private"))] if "is_private" in layout.positions else []
        reasons |= {PRIVATE: reduce(pc.or_, marks)} if marks else {}
    left_out, keep = {}, pa.repeat(True, len(batch))
    for reason, is_unwanted in reasons.items():
        if skipped := count(pc.and_(keep, is_unwanted)):
            left_out[reason], keep = skipped, pc.and_not(keep, is_unwanted)
    return batch.filter(keep) if left_out else batch, left_out


def is_blank(layout: Layout, batch: pa.Table) -> pa.Array:
    """Which rows have nothing in any field."""
    blank = pa.repeat(True, len(batch))
    for field in layout.positions:
        if not count(blank := pc.and_(blank, _is_empty(_column(batch, field)))):
            break
    return blank


def derived_ids(photos: pa.Table, layout: Layout) -> pa.Array:
    """A digest of each photo's content, so that a file gives the same ids however it is saved."""
    parts = [
        "" if name in layout.not_in_id else photos[name].cast(pa.string())
        for name in ("user_id", "uploaded", "tags", "title")
    ]
    return _digests(pc.binary_join_element_wise(*parts, "\n", null_handling="replace"))


def _digests(texts: pa.Array) -> pa.Array:
    contents = texts.cast(pa.binary()).to_pylist()
    return pa.array([blake2b(text, digest_size=8).hexdigest() for text in contents], pa.string())


def _user_and_item(columns: dict[str, pa.Array]) -> pa.Array:
    items = columns.get("item_id", pa.nulls(len(columns["user_id"]), pa.string()))
    return pc.binary_join_element_wise(columns["user_id"], items, "\t")


def _is_singular(layout: Layout) -> bool:
    return plain(layout.columns.get("tags", "")) in SINGULAR_TAG_HEADERS


def _place(columns: dict[str, pa.Array], given: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """One coordinate alone is no place, and nor is 0,0 or one that its owner hides."""
    for name in ("latitude", "longitude"):
        if (sides := given.get(f"{name}_side")) is not None:
            is_negative = pc.match_substring_regex(_flag_words(sides), "^[sw]").fill_null(False)
            signed = pc.if_else(is_negative, pc.negate(pc.abs(columns[name])), columns[name])
            columns = columns | {name: signed}
    is_place = pc.or_(pc.not_equal(columns["latitude"], 0), pc.not_equal(columns["longitude"], 0))
    if "place_is_public" in given:
        is_place = pc.and_not(is_place, _denies(given["place_is_public"]))
    return {name: pc.if_else(is_place, columns[name], None) for name in PLACE if name in columns}


def _says(flags: pa.Array) -> pa.Array:
    return pc.is_in(_flag_words(flags), pa.array([*_YES, "private", "friends", "family"]))


def _denies(flags: pa.Array) -> pa.Array:
    """A flag that is there, and says anything but yes."""
    return pc.invert(pc.is_in(_flag_words(flags), pa.array([*_YES, "public", None])))


def _flag_words(flags: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.ascii_lower(without_gaps(flags)), ".0", "")


def _column(batch: pa.Table, name: str) -> pa.Array:
    values = batch[name].chunk(0) if batch[name].num_chunks == 1 else batch[name].combine_chunks()
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def _is_empty(values: pa.Array) -> pa.Array:
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return pc.or_(pc.equal(values, ""), pc.utf8_is_space(values)).fill_null(True)
    return values.is_null(nan_is_null=True)


def _null_if_empty(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(texts, ""), None, texts)
