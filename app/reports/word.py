"""The report for Word. It is made from the printable one, so that the two cannot differ."""

import base64
import io
import re
from collections.abc import Iterator
from xml.sax.saxutils import escape

import docx
from docx.document import Document
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor
from lxml import html
from rich.cells import cell_len

Element = html.HtmlElement

_TEXT_INCHES = 6.6
_TALLEST_INCHES = 9.0
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_RULES = "".join(f'<w:{side} w:val="single" w:sz="4" w:color="BFC8CC"/>' for side in ("top", "bottom", "insideH"))
_BOLD, _HIGHLIGHT = "<w:b/>", '<w:highlight w:val="yellow"/>'


def from_html(report: str) -> bytes:
    document, page = docx.Document(), html.fromstring(_NOT_IN_XML.sub(" ", report))
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = (Mm(210) - Inches(_TEXT_INCHES)) // 2  # type: ignore[assignment]
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Calibri", Pt(10), Pt(6)
    for style in ("Heading 1", "Heading 2", "Heading 3", "Caption"):
        document.styles[style].font.color.rgb = RGBColor(0, 0, 0)
    properties = document.core_properties
    properties.title, properties.author, properties.comments = page.findtext(".//title") or "", "", ""
    _add(document, page.findall("body")[0])
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def _add(document: Document, element: Element) -> None:
    def append(xml: str) -> None:
        document.element.body.sectPr.addprevious(parse_xml(xml.replace(">", f" {nsdecls('w')}>", 1)))

    match element.tag:
        case "h1" | "h2" | "h3":
            document.add_heading(" ".join(element.text_content().split()), int(element.tag[1]))
        case "p" | "li":
            append(_paragraph(element, '<w:pStyle w:val="ListBullet"/>' if element.tag == "li" else ""))
        case "dl":
            append(_table([list(pair) for pair in zip(element.iter("dt"), element.iter("dd"), strict=True)], 0))
            document.add_paragraph()
        case "table":
            for caption in element.iter("caption"):
                append(_paragraph(caption, "<w:keepNext/>", _BOLD))
            if rows := [list(row) for row in element.iter("tr")]:
                append(_table(rows, len(element.findall("thead/tr"))))
                document.add_paragraph()
        case "img":
            _add_pictures(document, [element])
        case "div" if "plots" in element.classes and "pair" not in element.classes:
            _add_pictures(document, element.findall("img"))
            for note in element.findall("p"):
                _add(document, note)
        case _:
            for child in element:
                _add(document, child)


def _add_pictures(document: Document, images: list[Element]) -> None:
    """Up to three across."""
    paragraph, most = document.add_paragraph(), 0.98 * _TEXT_INCHES / min(max(len(images), 1), 3)
    for image in images:
        picture = paragraph.add_run().add_picture(io.BytesIO(base64.b64decode(image.attrib["src"].partition(",")[2])))
        scale = min(1, most / picture.width.inches, _TALLEST_INCHES / picture.height.inches)
        picture.width, picture.height = Inches(scale * picture.width.inches), Inches(scale * picture.height.inches)
        picture._inline.attrib.update({"distL": "0", "distR": "0"})
        picture._inline.docPr.set("descr", image.get("alt", ""))
    if images:
        paragraph.paragraph_format.keep_with_next = True
        numbered = enumerate(images, start=len(document.inline_shapes) - len(images) + 1)
        document.add_paragraph(" ".join(f"Figure {at}. {each.get('alt')}." for at, each in numbered), "Caption")


def _table(rows: list[list[Element]], heading_rows: int) -> str:
    """As XML, since python-docx takes a millisecond for each cell."""
    columns = max(rows, key=len)
    texts = [[row[at].text_content().split() for row in rows if len(row) == len(columns)] for at in range(len(columns))]
    shares = list(map(_share_of_width, texts))
    widths = [int(1440 * _TEXT_INCHES * share / sum(shares)) for share in shares]
    size = f'<w:sz w:val="{18 if len(columns) < 6 else 15}"/>'
    lines = []
    for at, row in enumerate(rows):
        cells = "".join(
            f'<w:tc><w:tcPr><w:gridSpan w:val="{cell.get("colspan", 1)}"/></w:tcPr>'
            + _paragraph(
                cell,
                '<w:spacing w:before="30" w:after="30" w:line="240" w:lineRule="auto"/>',
                _BOLD * (at < heading_rows),
                size,
            )
            + "</w:tc>"
            for cell in row
        )
        lines.append(f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * (at < heading_rows)}</w:trPr>{cells}</w:tr>")
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    layout = (
        f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblBorders>{_RULES}</w:tblBorders><w:tblLayout w:type="fixed"/>'
    )
    return f"<w:tbl><w:tblPr>{layout}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{''.join(lines)}</w:tbl>"


def _share_of_width(cells: list[list[str]]) -> float:
    """Given each cell's words. A number must not break, while a sentence may."""
    longest_word = max((cell_len(word) for words in cells for word in words), default=0)
    return 4 + min(longest_word, 14) + min(max(cell_len(" ".join(words)) for words in cells), 120) / 3


def _paragraph(element: Element, properties: str = "", weight: str = "", size: str = "") -> str:
    runs, after_space = [], True
    for text, tag in _texts(element, str(element.tag)):
        text = re.sub(r"\s+", " ", text).lstrip(" " * after_space)
        if tag == "br":
            runs.append("<w:r><w:br/></w:r>")
        elif text:
            look = (_BOLD if tag in ("strong", "dt") else weight) + size + _HIGHLIGHT * (tag == "blank")
            runs.append(f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>')
        after_space = tag == "br" or text.endswith(" ") or (after_space and not text)
    return f"<w:p><w:pPr>{properties}</w:pPr>{''.join(runs)}</w:p>"


def _texts(element: Element, tag: str) -> Iterator[tuple[str, str]]:
    """Each with what it is marked as. What the page sets small is put in brackets."""
    if tag == "small":
        yield f"({element.text_content().strip()})", tag
        return
    yield element.text or "", tag
    for child in element:
        yield from _texts(child, "blank" if "blank" in child.classes else str(child.tag))
        yield child.tail or "", tag
