"""Puts into words the pictures, charts and diagrams that Word and PowerPoint share."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from xml.etree.ElementTree import Element

from turnkeeper.agents.media.parsers.package import Package, Relation
from turnkeeper.agents.media.parsers.sheets import number


def describe(element: Element, package: Package, relations: Mapping[str, Relation]) -> str:
    """Returns words for an element that refers to a picture, a chart or a diagram, and nothing for any other."""
    attribute = {"blip": "embed", "imagedata": "rid", "chart": "rid", "relIds": "dm"}.get(element.tag, "")
    if not (relation := relations.get(element.get(attribute, ""))):
        return ""
    if element.tag == "chart":
        return f"[Chart: {'; '.join(_chart(package.xml(relation.target)))}]"
    if element.tag == "relIds":
        return f"[Diagram: {'; '.join(paragraphs(package.xml(relation.target)))}]"
    if relation.target.lower() not in package.pictures:
        return "[A picture that is not in the file]"
    return f"[See picture={package.pictures.index(relation.target.lower()) + 1}]"


def paragraphs(element: Element) -> Iterator[str]:
    """Yields the text of each paragraph in a drawing."""
    for paragraph in element.iter("p"):
        if text := "".join(piece.text or "" for piece in paragraph.iter("t")).strip():
            yield text


def _chart(chart: Element) -> Iterator[str]:
    """Yields the titles, and then each series with its values."""
    for title in chart.iter("title"):
        yield from paragraphs(title)
    for series in chart.iter("ser"):
        labels = _points(series, "cat") or _points(series, "xVal")
        values = _points(series, "val") or _points(series, "yVal")
        pairs = (f"{labels[index]} = {one}" if index in labels else one for index, one in values.items())
        yield f"{series.findtext('tx//v') or 'Series'}: {', '.join(pairs)}"


def _points(series: Element, name: str) -> dict[str, str]:
    """Returns the values that a series had when it was saved, by their index."""
    points = {point.get("idx", ""): point.findtext("v", "") for point in series.iterfind(f"{name}//pt")}
    if series.find(f"{name}//numCache") is None:
        return points
    form = series.findtext(f"{name}//formatCode", "")
    return {index: _figure(text, form) for index, text in points.items()}


def _figure(text: str, form: str) -> str:
    try:
        if "yy" in form.lower():  # a date is a count of days
            return str(date(1899, 12, 30) + timedelta(days=float(text)))
        return number(float(text))
    except (ValueError, OverflowError):  # such as #N/A
        return text
